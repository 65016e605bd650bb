"""Users' files in, an audience and outcomes out."""
