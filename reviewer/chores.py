"""The modules whose chores the sweeper runs. Importing one registers them."""

import reviewer.accounts.chores  # noqa: F401
import runs.calibration.spend
import runs.calibration.tallies
import runs.gate.expire
import runs.gate.judging
import runs.importing.recovery
import runs.jobs.control
import runs.notices
import runs.retention  # noqa: F401
