"""Neural models: an encoder of customers, two outcome heads and one training loop."""
