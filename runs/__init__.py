"""The core: runs, the gate, judges and the ledger. It knows nothing of HTTP or of suites."""
