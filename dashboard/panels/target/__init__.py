"""The Target page's parts: its lists, roll-outs, and scoring newer customers."""
