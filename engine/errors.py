"""The errors that front ends show to people."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what, and what to do."""


class StorageError(OSError):
    """The workspace could not be written. What it held before is unchanged."""


class NotComputed(Exception):
    """A caller that does not wait asked for a result that is not cached. The argument is the result's key."""
