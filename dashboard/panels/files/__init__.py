"""Widgets for users' files: uploading, mapping, what reading them turned up, and lists to download."""
