"""The errors that a user can cure."""


class SpeechappError(Exception):
    """Something outside the program is wrong. The message is one line that names the thing and the cause."""


class InvalidInputError(SpeechappError, ValueError):
    """An argument has a value that cannot be used."""
