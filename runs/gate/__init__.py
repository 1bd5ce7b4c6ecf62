"""Every change of an action's or a run's status."""
