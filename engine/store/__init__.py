"""The workspace on disk: campaigns, ledger, result cache and jobs."""
