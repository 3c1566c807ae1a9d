"""The errors that a user can cure."""


class SpeechappError(Exception):
    """Something outside the program is wrong. The message is one line that names the thing and the cause."""


class SetupError(SpeechappError):
    """A device or the desktop is not set up as needed. `doctor` shows the problem and the cure apart."""

    def __init__(self, problem: str, cure: str = "") -> None:
        super().__init__(f"{problem}. {cure}" if cure else problem)
        self.problem = problem
        self.cure = cure


class InvalidInputError(SpeechappError, ValueError):
    """An argument has a value that cannot be used."""


class UnknownLanguageError(InvalidInputError):
    """No model at hand knows the language of one recording. Others may be in a known one."""


class UnreadableAudioError(SpeechappError):
    """One recording cannot be read. Others may be."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(path, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}"
