"""The parts of the Benchmarks page, and the tables that it shares with `liftplan bench`."""
