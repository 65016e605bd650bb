"""Files and databases in, as tables of text. It knows nothing of customers."""
