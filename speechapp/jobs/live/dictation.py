"""Spoken commands, for `--dictation`: "comma" writes one, in place of any mark that was guessed there."""

from dataclasses import replace

from speechapp.formats.runs import Entry
from speechapp.transcript import Segment, Word

COMMANDS = {
    "comma": ",",
    "period": ".",
    "full stop": ".",
    "question mark": "?",
    "exclamation mark": "!",
    "exclamation point": "!",
    "colon": ":",
    "semicolon": ";",
    "semi colon": ";",
    "new line": "\n",
    "newline": "\n",
    "new paragraph": "\n\n",
}
MARKS = ",.?!:;"
SENTENCE_ENDS = (".", "?", "!", "\n")


class Dictation:
    """Takes a run's segments in order, since a command at the end of one decides how the next begins."""

    def __init__(self, capitals: bool = True, after: str = "") -> None:
        """`after` is the last word written, if the run is being taken up again."""
        self._capitals = capitals
        self._last_command = after.removeprefix(after.rstrip(MARKS + "\n"))  # if no word has come since

    def final(self, segment: Segment) -> Segment:
        segment, self._last_command = self._obey(segment)
        return segment

    def partial(self, segment: Segment) -> Segment:
        return self._obey(segment)[0]

    def _obey(self, segment: Segment) -> tuple[Segment, str]:
        spoken = list(segment.words)
        written: list[Word] = []
        command = self._last_command
        while spoken:
            if length := _command_length(spoken):
                command = COMMANDS[_plain(spoken[:length])]
                mark = Word(command, spoken[0].start, spoken[length - 1].end, spoken[0].probability)
                written.append(_with_mark(written.pop(), mark) if written else mark)
                del spoken[:length]
            else:
                written.append(self._following(command, spoken.pop(0)))
                command = ""
        return replace(segment, words=tuple(written)), command

    def _following(self, command: str, word: Word) -> Word:
        if not command:
            return word
        text = word.word.lstrip(" ")
        if self._capitals and command.endswith(SENTENCE_ENDS) and text.islower():
            text = text[0].upper() + text[1:]
        return replace(word, word=text if command.endswith("\n") else f" {text}")


def add_entry(entries: list[Entry], entry: Entry) -> int:
    """Append it, and return the index of the first entry that changed.

    A mark dictated after a pause opens its segment, but belongs to the word before, and moves there, past any gaps.
    """
    if isinstance(entry, Segment) and not entry.words[0].word.strip(MARKS + "\n"):
        mark, *rest = entry.words
        for index in reversed(range(len(entries))):
            if isinstance(previous := entries[index], Segment):
                marked = replace(_with_mark(previous.words[-1], mark), end=previous.end)
                entries[index] = replace(previous, words=(*previous.words[:-1], marked))
                if rest:
                    entries.append(replace(entry, words=tuple(rest)))
                return index
    entries.append(entry)
    return len(entries) - 1


def _command_length(words: list[Word]) -> int:
    return next((length for length in (2, 1) if len(words) >= length and _plain(words[:length]) in COMMANDS), 0)


def _plain(words: list[Word]) -> str:
    return " ".join(word.word.strip(MARKS + " ").lower() for word in words)


def _with_mark(word: Word, mark: Word) -> Word:
    text = word.word if mark.word.startswith("\n") else word.word.rstrip(MARKS)
    return replace(word, word=text + mark.word, end=mark.end)
