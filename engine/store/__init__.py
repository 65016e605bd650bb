"""The workspace on disk: campaigns, their ledgers and the result cache. It imports no method."""
