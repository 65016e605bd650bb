"""The errors that front ends show to people."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what, and what to do."""


class StorageError(OSError):
    """The workspace could not be written. What it held before is unchanged."""
