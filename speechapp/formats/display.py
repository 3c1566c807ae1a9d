"""Users' text as a terminal shows it."""

import re

# Control characters, line separators, the marks that reorder a line, and the halves of a pair that no encoding takes.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, lines: bool = False, escaped: bool = False) -> str:
    r"""The text with a space for each character that a terminal would obey. All text for a terminal passes here.

    `lines` keeps newlines and tabs. `escaped` writes \x1b in place of the space, for a message that names a file.
    """

    def shown(match: re.Match[str]) -> str:
        if match[0] in ("\n\t" if lines else "\t" if escaped else ""):
            return match[0]
        return repr(match[0])[1:-1] if escaped else " "

    return _UNSAFE.sub(shown, text)
