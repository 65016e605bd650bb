"""Data sets, simulations and protocols for comparing methods."""
