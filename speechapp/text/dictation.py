"""Spoken commands: "comma" writes one, in place of any mark that was guessed there.

Several commands are also ordinary words. The words on either side, and the pauses between them, say which was meant.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from speechapp.languages.codes import ENGLISH
from speechapp.languages.rules import rules_of
from speechapp.transcript import Segment, Word

SCRATCH = "scratch that"
ESCAPE = "literal"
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
    SCRATCH: "",
}
COMMAND_HINTS = tuple(name for name in COMMANDS if name not in ("newline", "semi colon"))
# Spellings that a hint does not always prevent. None is a word that anyone is likely to have meant.
MISHEARD = dict.fromkeys(("commer", "comer", "commar", "comar", "komma"), "comma") | {"fullstop": "full stop"}
MARKS = ",.?!:;"
SENTENCE_ENDS = (".", "?", "!", "\n")
PHRASE_PAUSE = 0.4  # seconds; words further apart than this are not taken for one phrase


def _any_of(phrases: str) -> str:
    """A pattern for any of these words. An underscore joins the words of a phrase."""
    return f"(?:{'|'.join(phrase.replace('_', ' ') for phrase in phrases.split())})"


_DETERMINER = _any_of("a an the my your our their its every each any whose")
_DEMONSTRATIVE = _any_of("in during over throughout from within after before since until by") + " (?:this|that|his|her)"
_NUMBER = _any_of(r"\d+ one two three four five six seven eight nine ten twelve \w+teen \w+ty hundred")
_ADJECTIVE = _any_of(
    "long longer longest short shorter brief same whole entire certain given fixed limited extended prolonged initial "
    "first second third last next final previous current following early earlier late later recent difficult quiet "
    "busy dark free peak critical relevant considerable reasonable indefinite heavy missed missing extra big huge "
    "single double stray brand complete sudden modern historical specific particular similar temporary lengthy"
)
_KIND_OF_PERIOD = _any_of(
    "trial grace notice probation probationary waiting billing accounting reporting cooling_off transition "
    "transitional warranty incubation gestation recovery retention rental payback honeymoon menstrual orbital "
    "refractory enrollment enrolment evaluation consultation adjustment quarantine vesting blackout holding fiscal "
    "lunch time warm_up victorian edwardian tudor medieval colonial classical baroque jurassic cretaceous postwar"
)
_ENDS_A_SENTENCE = _any_of("your on in next this last every some any the_same to for at no more great good")
_VERB = _any_of("is was has had will lasts lasted ends ended expires expired starts started begins began runs covers")
_PRONOUN = _any_of("i you he she it we they this that there anyone everyone everything the")

# A command is an ordinary word if the words before it end as `_NOUN_AFTER` says, or its own first pattern here,
# or if the words after it begin as its second pattern does.
_NOUN_AFTER = f"{_DETERMINER}(?: (?:very|rather|fairly))?(?: {_ADJECTIVE})*|{_DEMONSTRATIVE}|the word"
_NOT_A_COMMAND = {
    "period": (
        f"{_KIND_OF_PERIOD}|{_NUMBER} (?:minute|hour|day|week|month|year)|(?:a|the|this|that) (?:pay|rest|test)",
        f"of(?! course)|{_VERB}(?! {_PRONOUN})|{_any_of('between in_which during_which drama costume pain cramps')}",
    ),
    "comma": (_any_of("oxford serial inverted decimal"), _any_of("separated delimited splice")),
    "colon": (
        _any_of("his sigmoid ascending descending transverse irritable"),
        _any_of("cancer surgery polyp polyps screening cleanse"),
    ),
    "new line": (_any_of("this_whole"), "of(?! course)|" + _any_of("manager managers character")),
    "newline": (_any_of("trailing"), _any_of("character characters")),
    SCRATCH: (
        _any_of("to not don't didn't can't won't never can could will would might should i you we they"),
        _any_of("itch idea plan surface off out from"),
    ),
}
# "Your time period" is a full stop after "your time", and likewise "on trial period" and "for lunch period".
_COMMAND_AFTER = (
    f"{_ENDS_A_SENTENCE} time|(?:on|to|stand) trial|(?:for|at|to|after|before|have|had) lunch|still waiting"
)

# Words that are never names, so that a capital on one was only the model's guess that a sentence began there.
_COMMON = re.compile(
    _any_of(
        "a about after all also although an and any are as at because before but by can could did do does for from had "
        "has have he her here his how however if in is it it's its just let let's maybe my no not now of on or our "
        "please she should since so some thank thanks that that's the their then there these they this those though to "
        "unless until was we we'll we're were what when where which while who why with would yes yet you you're your"
    )
)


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
        elif text.istitle() and _COMMON.fullmatch(_plain([word])):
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
    preceded, followed = _NOT_A_COMMAND.get(name, ("(?!)", "(?!)"))
    if re.match(rf"(?:{followed})\b", after):
        return False
    if re.search(rf"\b(?:{_COMMAND_AFTER})$", before):
        return True
    return not re.search(rf"(?:^| )(?:{_NOUN_AFTER}|{preceded})$", before)


def _ends_noun_phrase(words: Sequence[Word], start: int, index: int, after: str) -> bool:
    """Whether "the", and words that no list holds, come just before this one: "the Renaissance period"."""
    rules = rules_of(ENGLISH)
    first = index
    while first > start and _plain(words[first - 1 : first]) not in rules.articles | rules.openers:
        first -= 1
    if not start < first < index or not re.fullmatch(_DETERMINER, _plain(words[first - 1 : first])):
        return False
    if any(_command_length(words, i) for i in (*range(first, index), index + 1)):
        return False
    is_name = all(word.word.strip()[:1].isupper() for word in words[first:index])
    is_subject = first == 1 or words[first - 2].word.endswith(SENTENCE_ENDS)
    if is_name and (is_subject or _plain(words[first - 2 : first - 1]) in ("during", "throughout")):
        return True
    # With no pause, mark or capital after it, the sentence goes on, unless the next word is one that starts them.
    goes_on = bool(after) and words[index + 1].word.islower() and not _COMMON.fullmatch(after.split()[0])
    return goes_on and (is_name or index - first == 1)


def _run_on(word: Word, following: Word) -> bool:
    return following.start - word.end < PHRASE_PAUSE and not word.word.endswith(tuple(MARKS))


def _plain(words: Sequence[Word]) -> str:
    bare = (word.word.strip(MARKS + ' "…-').lower().replace("-", " ") for word in words)
    return " ".join(MISHEARD.get(word, word) for word in bare)


def _cased_as(word: Word, other: Word) -> Word:
    text = word.word.lstrip(" ")
    return replace(word, word=f" {text.capitalize() if other.word.istitle() else text.lower()}")


def _is_mark(word: Word) -> bool:
    return not word.word.strip(MARKS + "\n")


def _with_mark(word: Word, mark: Word) -> Word:
    text = word.word if mark.word.startswith("\n") else word.word.rstrip(MARKS)
    return replace(word, word=text + mark.word, end=mark.end)
