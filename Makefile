PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
# Each test server would otherwise compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench

run: .venv/run.stamp
	$(BIN)/python manage.py serve --demo $(ARGS)

test: .venv/dev.stamp
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	PAUSEGATE_DATA_DIR=.venv/lint-data $(BIN)/mypy
	PAUSEGATE_DATA_DIR=.venv/lint-data $(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	@echo "Installing Pausegate into .venv. The first time takes a minute or two."
	$(INSTALL) -e .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	@echo "Installing Pausegate and its test tools into .venv. The first time takes a few minutes."
	$(INSTALL) -e '.[dev]'
	touch $@ .venv/run.stamp
