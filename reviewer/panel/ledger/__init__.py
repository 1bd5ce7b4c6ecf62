"""The auditors' view of the ledger."""
