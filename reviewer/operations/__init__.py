"""Running a deployment: readiness, metrics, logs, backup and restore. See docs/deployment.md."""
