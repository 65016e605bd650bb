"""Estimates, curves, profit and the verdict, from the ledger and held-out scores."""
