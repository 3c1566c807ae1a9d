"""The user's table of replacements, for names, jargon and snippets. It matches whole words in any letter case."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from speechapp.formats.cue_edits import with_new_words
from speechapp.languages.rules import is_english_word
from speechapp.spacing import HAN, KANA, THAI
from speechapp.text.words import SENTENCE_ENDS, capitalised
from speechapp.transcript import Segment, Transcript, Word

Row = tuple[str, str]

MIN_SIMILARITY = 0.7  # of a near miss: one wrong letter in four, or two in seven

# Chinese, Japanese and Thai have no spaces, so each of their characters is a token. Combining marks belong to a word.
_UNSPACED = HAN + KANA + THAI
_LETTER = (
    rf"(?:(?![{_UNSPACED}\u02bc])[^\W_]|[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
)
_TOKEN = re.compile(
    rf"\d+(?:[.,]\d+)+|{_LETTER}+(?<=[nN])['’][tT]\b|(?:(?<!\S)\.)?{_LETTER}+|[{_UNSPACED}+#&@%$€£=]"  # "don't", ".NET"
)
_NOT_SHOWN = re.compile(r"<[^<>]*>|\{[^{}]*\}|(?<=<rt>)[^<]+")  # among a cue's words: tags, and how to say a name
# What a player reads as syntax, and no row may change: the names of tags, keywords, and ASS's numbers.
_OVERRIDE = r"\\p[1-9][^{}]*\}[^{\n]*|\\\w+(?:\([^)]*\))?(?=[^{}\n]*\})"  # a drawing, or any other tag in braces
_VTT_SYNTAX = re.compile(
    rf"(</?(?:[ibuscv]|font|lang|ruby|rt)\b\.?|<[\d:.]+>|{_OVERRIDE}|^(?:WEBVTT|NOTE|STYLE|REGION)\b)", re.MULTILINE
)
_ASS_SYNTAX = re.compile(
    rf"({_OVERRIDE}|^\[.*|^Format:.*|^(?:Style|Dialogue|Comment):|(?:^|,|(?<=:) )[-\d.:]+(?=,|$))", re.MULTILINE
)


class Token(NamedTuple):
    key: str
    word: int
    start: int  # within its word
    stop: int


@dataclass(frozen=True)
class NearMiss:
    found: str  # as it is written in the text
    row: str  # the `from` that it resembles, or is a part of
    count: int


def keys_of(text: str) -> tuple[str, ...]:
    """What is compared: no case, and no spaces or marks between words."""
    return tuple(token.key for token in _tokens([text]))


class Replacements:
    """The longest row wins, and what a row has written is not looked at again. It counts all that it is given."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = {keys_of(row[0]): row for row in rows}
        self._openings = {keys[:count] for keys in self._rows for count in range(1, len(keys))}
        self._longest = max(map(len, self._rows), default=0)
        self.counts = Counter(dict.fromkeys((old for old, _ in self._rows.values()), 0))  # of matches, by `from`
        self._unmatched: Counter[str] = Counter()

    def text(self, text: str) -> str:
        """For a name, a title or a note."""
        [replaced], _ = self._replace([text], [[0]], in_prose=False)
        return replaced

    def apply(self, segments: Iterable[Segment]) -> list[Segment]:
        """In words, speakers' names and subtitles' markup. A phrase that is split over segments goes to the first."""
        segments = list(segments)
        words = [word for segment in segments for word in segment.words]
        places = [range(*edges) for edges in pairwise(accumulate((len(each.words) for each in segments), initial=0))]
        # So that someone else's "mm" in the middle of a name does not hide it.
        by_speaker: dict[str | None, list[int]] = defaultdict(list)
        for segment, own in zip(segments, places, strict=True):
            by_speaker[segment.speaker] += own
        orders = [range(len(words)), *(by_speaker.values() if len(by_speaker) > 1 else ())]
        texts, lasts = self._replace([word.word for word in words], orders, in_prose=True)
        names = {name: self.text(name).strip() or None for name in by_speaker if name}
        changes = []
        for segment, own in zip(segments, places, strict=True):
            written: list[Word] = []
            for i in own:
                end = words[min(lasts.get(i, i), own[-1])].end
                written += [words[i]] if texts[i] == words[i].word else _words(texts[i], words[i], end, written)
            changes.append((replace(segment, speaker=names.get(segment.speaker or "")), tuple(written)))
        return with_new_words(changes)

    def transcript(self, transcript: Transcript) -> Transcript:
        """As `apply`, and in all else that a transcript carries."""
        if file := transcript.subtitle_file:
            syntax = _ASS_SYNTAX if file.format == "ass" else _VTT_SYNTAX
            file = replace(file, header=self._around(syntax, file.header), footer=self._around(syntax, file.footer))
        return replace(
            transcript,
            segments=tuple(self.apply(map(self._with_hidden_text, transcript.segments))),
            notes=tuple(replace(note, text=self.text(note.text)) for note in transcript.notes),
            subtitle_file=file,
        )

    def may_span(self, before: Sequence[str], following: str | None) -> bool:
        """Whether a row starts in these words and goes on into the next, or might if that is not known yet."""
        if not self._openings:
            return False
        keys, more = keys_of(" ".join(before[-self._longest :])), keys_of(following or "")
        openings = [keys[i:] for i in range(len(keys)) if keys[i:] in self._openings]
        longer = (opening + more[:count] for opening in openings for count in range(1, len(more) + 1))
        return bool(openings) if following is None else any(k in self._rows or k in self._openings for k in longer)

    def near_misses(self) -> list[NearMiss]:
        """Words that were left though they look like a row's: "Jonson", or "Johnson" alone, beside "Mary Johnson"."""
        from anyascii import anyascii
        from rapidfuzz import process
        from rapidfuzz.distance.OSA import normalized_similarity

        parts = {anyascii(key).lower(): old for keys, (old, _) in self._rows.items() for key in (*keys, "".join(keys))}
        choices, misses = [part for part in parts if len(part) > 2], []
        for found, count in self._unmatched.most_common():
            plain = anyascii(found).lower()
            if best := process.extractOne(plain, choices, scorer=normalized_similarity, score_cutoff=MIN_SIMILARITY):
                misses.append(NearMiss(found, parts[best[0]], count))
        return misses

    def _replace(
        self, words: Sequence[str], orders: Sequence[Sequence[int]], in_prose: bool
    ) -> tuple[list[str], dict[int, int]]:
        """Each word's new text, which is empty if another took it in; and for a word that took others in, the last."""
        tokens = list(_tokens(words))
        of_word = defaultdict(list)
        for token in tokens:
            of_word[token.word].append(token)
        found = [match for order in orders for match in self._matches([t for i in order for t in of_word[i]], words)]
        chosen, taken = [], set[Token]()
        for match in sorted(found, key=lambda match: (-len(match), match[0].word, match[0].start)):
            if taken.isdisjoint(match):
                chosen.append(match)
                taken.update(match)
        for token in tokens:
            written = words[token.word][token.start : token.stop]
            is_name = written.istitle() and not (in_prose and _starts_sentence(words, token))
            if token not in taken and (is_name or not is_english_word(written)):
                self._unmatched[written] += 1
        texts, lasts = list(words), dict[int, int]()
        for match in sorted(chosen, key=lambda match: (match[0].word, match[0].start), reverse=True):
            (old, new), first, last = self._rows[tuple(token.key for token in match)], match[0], match[-1]
            self.counts[old] += 1
            is_capital = in_prose and words[first.word][first.start].isupper() and _starts_sentence(words, first)
            if is_capital and re.match(r"[^\W\d_]+( |$)", new) and new.casefold() != old.casefold():
                new = capitalised(new.partition(" ")[0]) + new.removeprefix(new.partition(" ")[0])
            head, tail = texts[first.word][: first.start], texts[last.word][last.stop :]
            ending = old[list(_tokens([old]))[-1].stop :]  # the row's own mark, as in "Dr.", goes with it
            tail = tail.removeprefix(ending) if not new.endswith(SENTENCE_ENDS) else tail.removeprefix(".")
            for token in match:
                texts[token.word] = ""
            texts[first.word], lasts[first.word] = head + new + tail, lasts.get(last.word, last.word)
        return texts, lasts

    def _matches(self, tokens: Sequence[Token], words: Sequence[str]) -> Iterator[Sequence[Token]]:
        for start in range(len(tokens)):
            keys: tuple[str, ...] = ()
            for stop in range(start + 1, len(tokens) + 1):
                keys += (tokens[stop - 1].key,)
                if keys in self._rows and _is_one_phrase(tokens[start:stop], words, self._rows[keys][0]):
                    yield tokens[start:stop]
                if keys not in self._openings:
                    break

    def _with_hidden_text(self, segment: Segment) -> Segment:
        """A cue's name, notes, style and tags are not shown, and can name someone all the same."""
        if not (cue := segment.subtitle):
            return segment
        markup = _NOT_SHOWN.sub(lambda found: self._around(_VTT_SYNTAX, found[0]), cue.markup)
        syntax = _ASS_SYNTAX if cue.event else _VTT_SYNTAX
        event, notes = self._around(syntax, cue.event), self._around(syntax, cue.notes)
        identifier = cue.identifier and self.text(cue.identifier)
        return replace(segment, subtitle=replace(cue, markup=markup, identifier=identifier, event=event, notes=notes))

    def _around(self, syntax: re.Pattern[str], text: str) -> str:
        return "".join(part if at % 2 or not part else self.text(part) for at, part in enumerate(syntax.split(text)))


def _tokens(words: Sequence[str]) -> Iterator[Token]:
    for index, word in enumerate(words):
        for found in _TOKEN.finditer(word):
            key = unicodedata.normalize("NFKC", found[0]).casefold().translate({0x2019: "'", 0x307: None, 0xAD: None})
            yield Token(key, index, *found.span())


def _is_one_phrase(tokens: Sequence[Token], words: Sequence[str], row: str) -> bool:
    """A comma or a full stop parts two words, unless the row has it too, or it is a pause in the middle of a name."""
    for token, later in pairwise(tokens):
        between = words[token.word][token.stop : later.start if later.word == token.word else None]
        marks = set(between).intersection((",", ";", ":", *SENTENCE_ENDS)).difference(row)
        is_name = words[token.word][token.start].isupper() and words[later.word][later.start].isupper()
        if marks and token.word != later.word and not is_name:
            return False
    return True


def _starts_sentence(words: Sequence[str], token: Token) -> bool:
    before = words[token.word][: token.start].strip(" \"'“‘(") or (words[token.word - 1] if token.word else ".")
    return before.endswith((*SENTENCE_ENDS, "\n"))


def _words(text: str, first: Word, end: float, earlier: list[Word]) -> list[Word]:
    """The words of a new text, which share its time. If only a mark is left of it, that joins the `earlier` word."""
    if re.fullmatch(r"[\s,.?!:;]*", text):
        if earlier and text.strip(" ,"):
            earlier[-1] = replace(earlier[-1], word=earlier[-1].word.rstrip(",.?!:;") + text.lstrip(" "))
        return []
    parts = re.findall(r" ?\n*[^ \n]+\n*", text)
    edges = [first.start + (end - first.start) * i / len(parts) for i in range(len(parts))] + [end]
    return [Word(part, *span, first.probability) for part, span in zip(parts, pairwise(edges), strict=True)]
