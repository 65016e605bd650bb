"""Widgets for users' files: uploading, mapping, and what reading them turned up."""
