"""Spoken commands: "comma" writes one, in place of any mark that was guessed there.

Several commands are also ordinary words. The words on either side, and the pauses between them, say which was meant.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from speechapp.languages.codes import ENGLISH
from speechapp.languages.rules import read_table, rules_of
from speechapp.transcript import Segment, Word

SCRATCH = "scratch that"
ESCAPE = "literal"
_ENGLISH = read_table("english.toml")
_LISTS = {name: f"(?:{'|'.join(words.split()).replace('_', ' ')})" for name, words in _ENGLISH["lists"].items()}
COMMANDS: dict[str, str] = _ENGLISH["commands"]
COMMAND_HINTS = tuple(name for name in COMMANDS if name not in ("newline", "semi colon"))
MARKS = ",.?!:;"
SENTENCE_ENDS = (".", "?", "!", "\n")
PHRASE_PAUSE = 0.4  # seconds; words further apart than this are not taken for one phrase


@dataclass(frozen=True)
class TakeBack:
    """What "scratch that" does to earlier segments: their words from `since` on go."""

    command: Segment  # its two words, with the speaker of the words that go
    since: float


class Dictation:
    """Takes one speaker's segments in order, since a command can change the one before and the one after."""

    def __init__(self, capitals: bool = True, written: Iterable[Segment] = ()) -> None:
        """`written` is the text so far, if a run is being taken up again."""
        self.written = list(written)
        self._capitals = capitals
        self._has_scratched = False  # since the last segment was written
        last = self.written[-1].words[-1].word if self.written else ""
        self._last_mark = last.removeprefix(last.rstrip(MARKS + "\n"))  # dictated, with no word since

    def final(self, segment: Segment) -> list[TakeBack | Segment]:
        """What the segment does to the text. Apply each with `take_back` or `append_segment`."""
        heard, words, steps = segment.words, list[Word](), list[TakeBack | Segment]()
        index = 0
        while index < len(heard):
            if _plain(heard[index : index + 1]) == ESCAPE and (length := _command_length(heard, index + 1)):
                first, *rest = heard[index + 1 : index + 1 + length]
                words += [self._continuing(_cased_as(first, heard[index])), *rest]
                index += 1 + length
            elif (length := _command_length(heard, index)) and _is_meant(heard, index, length, segment.language):
                command = heard[index : index + length]
                if _plain(command) == SCRATCH:
                    steps += self._scratch(words, Segment(command))
                else:
                    self._last_mark = COMMANDS[_plain(command)]
                    mark = Word(self._last_mark, command[0].start, command[-1].end, command[0].probability)
                    words.append(_with_mark(words.pop(), mark) if words else mark)
                index += length
            else:
                words.append(self._continuing(heard[index]))
                index += 1
        if words and self.written and _is_mark(words[0]):  # the model has often guessed it, and that is printed
            said, last = words[0].word, self.written[-1].words[-1].word
            if said[0] in MARKS and last.endswith(said[0]):
                words[:1] = [replace(words[0], word=said[1:])] if said[1:] else []
        if words:
            # A mark alone is too short to tell whose voice it is, and must find the word that it follows.
            only_marks = self.written and len(words) == 1 and _is_mark(words[0])
            written = replace(
                segment, words=tuple(words), speaker=(self.written[-1] if only_marks else segment).speaker
            )
            if self._has_scratched:  # the time that the scratched words took is no pause
                written, self._has_scratched = replace(written, starts_paragraph=False), False
            steps.append(written)
            append_segment(self.written, written)
        return steps

    def partial(self, segment: Segment) -> Segment | None:
        """How a guess would be written. Nothing is remembered."""
        trial = Dictation(self._capitals, self.written[-1:])
        trial._last_mark = self._last_mark
        return next((step for step in trial.final(segment) if isinstance(step, Segment)), None)

    def _scratch(self, words: list[Word], command: Segment) -> list[TakeBack]:
        """Remove the last sentence of `words`, or else of the segment before."""
        steps, self._has_scratched = [], True
        if any(not _is_mark(word) for word in words):
            del words[_last_sentence(words) :]
        else:
            words.clear()
            if self.written:
                last = self.written[-1]
                since = last.words[_last_sentence(last.words)].start
                steps.append(TakeBack(replace(command, speaker=last.speaker), since))
                take_back(self.written, since, last.speaker)
        before = words[-1].word if words else self.written[-1].words[-1].word if self.written else "."
        self._last_mark = before.removeprefix(before.rstrip(MARKS + "\n")) or " "
        return steps

    def _continuing(self, word: Word) -> Word:
        """The word with the space and the capital that a command just before it calls for."""
        mark, self._last_mark = self._last_mark, ""
        if not mark:
            return word
        text = word.word.lstrip(" ")
        if mark.endswith(SENTENCE_ENDS):
            text = text[0].upper() + text[1:] if self._capitals and text.islower() else text
        elif text.istitle() and re.fullmatch(_LISTS["sentence_starter"], _plain([word])):
            text = text.lower()
        return replace(word, word=text if mark.endswith("\n") else f" {text}")


def dictate(segments: Iterable[Segment], capitals: bool = True) -> list[Segment]:
    """A whole transcript's segments, with their commands obeyed."""
    dictation = Dictation(capitals)
    for segment in segments:
        dictation.final(segment)
    return dictation.written


def append_segment(text: list[Any], segment: Segment) -> int:
    """Add it to a list of segments, which may hold other things too. Returns the first index that changed.

    A mark dictated after a pause opens its segment, but belongs to the speaker's word before, and moves there.
    """
    mark, *rest = segment.words
    if _is_mark(mark) and (index := _last_of(text, segment.speaker)) is not None:
        *words, last = text[index].words
        text[index] = replace(text[index], words=(*words, replace(_with_mark(last, mark), end=last.end)))
        if rest:
            text.append(replace(segment, words=tuple(rest)))
        return index
    text.append(segment)
    return len(text) - 1


def take_back(text: list[Any], since: float, speaker: str | None) -> int:
    """Remove the words from `since` on of the speaker's last segment. Returns the first index that changed."""
    if (index := _last_of(text, speaker)) is None:
        return len(text)
    kept = tuple(word for word in text[index].words if round(word.start, 3) < round(since, 3))  # as times are saved
    text[index : index + 1] = [replace(text[index], words=kept)] if kept else []
    return index


def _last_of(text: list[Any], speaker: str | None) -> int | None:
    backwards = reversed(range(len(text)))
    return next((i for i in backwards if isinstance(text[i], Segment) and text[i].speaker == speaker), None)


def _last_sentence(words: Sequence[Word]) -> int:
    return max((i for i in range(1, len(words)) if words[i - 1].word.endswith(SENTENCE_ENDS)), default=0)


def _command_length(words: Sequence[Word], first: int) -> int:
    return next((n for n in (2, 1) if first + n <= len(words) and _plain(words[first : first + n]) in COMMANDS), 0)


def _is_meant(words: Sequence[Word], first: int, length: int, language: str | None) -> bool:
    """Whether the words of a command, at this place, are more likely a command than part of the sentence."""
    start, stop = first, first + length
    while start > max(first - 4, 0) and _run_on(words[start - 1], words[start]):
        start -= 1
    while stop < min(first + length + 2, len(words)) and _run_on(words[stop - 1], words[stop]):
        stop += 1
    name = _plain(words[first : first + length])
    before, after = _plain(words[start:first]), _plain(words[first + length : stop])
    if language not in (None, ENGLISH) and length == 1:  # "comer" is Spanish, and "komma" Swedish
        return not (before or after)
    if name in ("period", "colon") and _ends_noun_phrase(words, start, first, after):
        return False
    own, common = (_ENGLISH["not_a_command"].get(key, {}) for key in (name, "any"))
    if _found(r"^(?:%s)\b", own.get("after"), after):
        return False
    if _found(r"\b(?:%s)$", _ENGLISH["command"]["before"], before):
        return True
    return not any(_found(r"(?:^| )(?:%s)$", rules.get("before"), before) for rules in (own, common))


def _found(frame: str, pattern: str | None, text: str) -> bool:
    return bool(pattern and re.search(frame % pattern.format_map(_LISTS), text))


def _ends_noun_phrase(words: Sequence[Word], start: int, index: int, after: str) -> bool:
    """Whether "the", and words that no list holds, come just before this one: "the Renaissance period"."""
    rules = rules_of(ENGLISH)
    first = index
    while first > start and _plain(words[first - 1 : first]) not in rules.articles | rules.openers:
        first -= 1
    if not start < first < index or not re.fullmatch(_LISTS["determiner"], _plain(words[first - 1 : first])):
        return False
    if any(_command_length(words, i) for i in (*range(first, index), index + 1)):
        return False
    is_name = all(word.word.strip()[:1].isupper() for word in words[first:index])
    is_subject = first == 1 or words[first - 2].word.endswith(SENTENCE_ENDS)
    if is_name and (is_subject or _plain(words[first - 2 : first - 1]) in ("during", "throughout")):
        return True
    # With no pause, mark or capital after it, the sentence goes on, unless the next word is one that starts them.
    goes_on = bool(after) and words[index + 1].word.islower() and not _found(r"^%s( |$)", "{sentence_starter}", after)
    return goes_on and (is_name or index - first == 1)


def _run_on(word: Word, following: Word) -> bool:
    return following.start - word.end < PHRASE_PAUSE and not word.word.endswith(tuple(MARKS))


def _plain(words: Sequence[Word]) -> str:
    bare = (word.word.strip(MARKS + ' "…-').lower().replace("-", " ") for word in words)
    return " ".join(_ENGLISH["misheard"].get(word, word) for word in bare)


def _cased_as(word: Word, other: Word) -> Word:
    text = word.word.lstrip(" ")
    return replace(word, word=f" {text.capitalize() if other.word.istitle() else text.lower()}")


def _is_mark(word: Word) -> bool:
    return not word.word.strip(MARKS + "\n")


def _with_mark(word: Word, mark: Word) -> Word:
    text = word.word if mark.word.startswith("\n") else word.word.rstrip(MARKS)
    return replace(word, word=text + mark.word, end=mark.end)
