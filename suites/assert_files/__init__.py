"""The files of Microsoft's ASSERT: its config as a spec, its taxonomy as a rubric, and its results as trials."""

from suites.assert_files.config import is_assert_config, spec_data
from suites.assert_files.taxonomy import load_taxonomy

__all__ = ["is_assert_config", "load_taxonomy", "spec_data"]
