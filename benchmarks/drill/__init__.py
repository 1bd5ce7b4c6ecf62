"""The fault drill: see docs/fault-drill.md."""
