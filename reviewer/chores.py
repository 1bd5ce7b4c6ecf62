"""The modules whose chores the sweeper runs."""

from importlib import import_module
from pathlib import Path

from django.utils.module_loading import autodiscover_modules

autodiscover_modules("chores")
for module in (
    "gate.expire",
    "gate.judging",
    "jobs.control",
    "importing.recovery",
    "notices",
    "retention",
    "calibration.spend",
    "calibration.tallies",
):
    if (Path(__file__).parents[1] / "runs" / f"{module.replace('.', '/')}.py").exists():
        import_module(f"runs.{module}")
