"""The user's table of replacements, for names, jargon and snippets. It matches whole words in any letter case."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from speechapp.formats.cue_edits import with_new_words
from speechapp.languages.rules import is_english_word, is_filler
from speechapp.spacing import HAN, HANGUL, KANA, THAI
from speechapp.text.subtitle_text import rewritten_cue, rewritten_file
from speechapp.text.words import SENTENCE_ENDS, capitalised
from speechapp.transcript import Segment, Transcript, Word

Row = tuple[str, str]

MIN_SIMILARITY = 0.7  # of a near miss: one wrong letter in four, or two in seven
LONGEST_COMPOUND = 100  # characters; a longer word is data, and not names that were run together

# Chinese, Japanese and Thai have no spaces, so each of their characters is a token. Combining marks belong to a word.
_UNSPACED = HAN + KANA + THAI
_LETTER = (
    rf"(?:(?![{_UNSPACED}\u02bc])[^\W_]|[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff])"
)
_TOKEN = re.compile(
    rf"\d+(?:[.,]\d+)+|{_LETTER}+(?<=[nN])['’][tT]\b|(?:(?<!\S)\.)?{_LETTER}+|[{_UNSPACED}+#&@%$€£=]"  # "don't", ".NET"
)
_TWO_LETTERS = re.compile(f"{_LETTER}{{2}}")
_KOREAN = re.compile(f"[{HANGUL}]")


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
        self.counts = Counter(dict.fromkeys((old for old, _ in self._rows.values()), 0))  # of matches, by `from`
        self._compounds = {"".join(keys): row for keys, row in self._rows.items() if _may_run_together(keys, row[0])}
        self._rows = {(word,): row for word, row in self._compounds.items()} | self._rows
        self._keys = {key for keys in self._rows for key in keys}
        self._openings = {keys[:count] for keys in self._rows for count in range(1, len(keys))}
        self._longest = max(map(len, self._rows), default=0)
        self._unmatched: Counter[str] = Counter()

    def text(self, text: str) -> str:
        """For a note or a title."""
        [replaced], _ = self._replace([text], [[0]], in_prose=True)
        return replaced

    def name(self, name: str, comma: str = ",") -> str:
        """For that of a speaker, a file or a style, in which a capital or a digit starts a word: "withAnn02"."""
        [replaced], _ = self._replace([name], [[0]], in_prose=False, comma=comma)
        return replaced

    def words(self, segments: Sequence[Segment]) -> Iterator[tuple[Word, ...]]:
        """Each segment's new words. A phrase that is split over segments goes to the first."""
        whole = [_whole_words(segment.words) for segment in segments]
        words = [pieces for own in whole for pieces in own]
        places = [range(*edges) for edges in pairwise(accumulate(map(len, whole), initial=0))]
        # So that someone else's "mm" in the middle of a name does not hide it.
        by_speaker: dict[str | None, list[int]] = defaultdict(list)
        for segment, own in zip(segments, places, strict=True):
            by_speaker[segment.speaker] += own
        orders = [range(len(words)), *(by_speaker.values() if len(by_speaker) > 1 else ())]
        old = ["".join(piece.word for piece in pieces) for pieces in words]
        texts, lasts = self._replace(old, orders, in_prose=True)
        for own in places:
            written: list[Word] = []
            for i in own:
                end = words[min(lasts.get(i, i), own[-1])][-1].end
                written += words[i] if texts[i] == old[i] else _words(texts[i], words[i][0], end, written)
            yield tuple(written)

    def speakers(self, segments: Iterable[Segment]) -> dict[str | None, str | None]:
        """Each speaker's new name."""
        names = dict.fromkeys(segment.speaker for segment in segments)
        return {name: (name and self.name(name).strip()) or None for name in names}

    def apply(self, segments: Iterable[Segment]) -> list[Segment]:
        """In words, speakers' names and all that a cue carries."""
        segments = [rewritten_cue(segment, self.name) for segment in segments]
        names = self.speakers(segments)
        renamed = (replace(segment, speaker=names[segment.speaker]) for segment in segments)
        return with_new_words(zip(renamed, self.words(segments), strict=True))

    def transcript(self, transcript: Transcript) -> Transcript:
        """As `apply`, and in all else that a transcript carries."""
        return replace(
            transcript,
            segments=tuple(self.apply(transcript.segments)),
            notes=tuple(replace(note, text=self.text(note.text)) for note in transcript.notes),
            subtitle_file=transcript.subtitle_file and rewritten_file(transcript.subtitle_file, self.name),
            title=self.text(transcript.title),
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
        long_part = re.compile("|".join(re.escape(part) for part in parts if len(part) > 3) or "(?!)")  # in "jsmith"
        for found, count in self._unmatched.most_common():
            plain = anyascii(found).lower()
            close = process.extractOne(plain, choices, scorer=normalized_similarity, score_cutoff=MIN_SIMILARITY)
            if len(plain) > 1 and (best := close or ([plain] if plain in parts else long_part.search(plain))):
                misses.append(NearMiss(found, parts[best[0]], count))
        return misses

    def _replace(
        self, words: Sequence[str], orders: Sequence[Sequence[int]], in_prose: bool, comma: str = ","
    ) -> tuple[list[str], dict[int, int]]:
        """Each word's new text, which is empty if another took it in; and for a word that took others in, the last."""
        tokens = [part for token in _tokens(words) for part in self._parts(token, words[token.word], in_prose)]
        of_word = defaultdict(list)
        for token in tokens:
            of_word[token.word].append(token)
        found = [match for order in orders for match in self._matches([t for i in order for t in of_word[i]], words)]
        chosen, taken = [], set[Token]()
        for match, row in sorted(found, key=lambda each: (-len(keys_of(each[1][0])), each[0][0][1:])):
            if taken.isdisjoint(match):
                chosen.append((match, row))
                taken.update(match)
        for token in tokens:
            written = words[token.word][token.start : token.stop]
            is_name = written.istitle() and not (in_prose and _starts_sentence(words, token))
            is_part = token.key in self._keys and written[0].isupper()  # "Mark", wherever it stands, of "Mark Lee"
            if token not in taken and (is_name or is_part or not is_english_word(written)):
                self._unmatched[written] += 1
        texts, lasts = list(words), dict[int, int]()
        for match, (old, new) in sorted(chosen, key=lambda each: each[0][0][1:], reverse=True):
            first, last, new = match[0], match[-1], new if in_prose else " ".join(new.replace(",", comma).split())
            self.counts[old] += 1
            is_capital = in_prose and words[first.word][first.start].isupper() and _starts_sentence(words, first)
            if is_capital and re.match(r"[^\W\d_]+( |$)", new) and new.casefold() != old.casefold():
                new = capitalised(new.partition(" ")[0]) + new.removeprefix(new.partition(" ")[0])
            head, tail = texts[first.word][: first.start], texts[last.word][last.stop :]
            ending = old[list(_tokens([old]))[-1].stop :]  # the row's own mark, as in "Dr.", goes with it
            tail = tail.removeprefix(ending) if not new.endswith(SENTENCE_ENDS) else tail.removeprefix(".")
            if is_capital and not new and tail in ("", ",") and last.word + 1 < len(texts):
                texts[last.word + 1] = capitalised(texts[last.word + 1])
            for token in match:
                texts[token.word] = ""
            texts[first.word], lasts[first.word] = head + new + tail, lasts.get(last.word, last.word)
        return texts, lasts

    def _parts(self, token: Token, word: str, in_prose: bool) -> list[Token]:
        """Words that were run together, apart. In prose that takes a whole name: "McDonald" is no "Donald"."""
        written = word[token.start : token.stop]
        is_plain = written.isalpha() and written[1:].islower()
        if is_plain or token.key in self._keys or len(written) > LONGEST_COMPOUND:
            return [token]
        is_korean = bool(_KOREAN.match(written))  # which writes a particle as the end of its noun
        edges = [at for at in range(1, len(written)) if (at > 1 if is_korean else _starts_word(written, at))]
        parts, start = [], 0
        while start < len(written):
            keys = {stop: _key(written[start:stop]) for stop in (*edges, len(written)) if stop > start}
            stop = max((stop for stop in keys if keys[stop] in self._keys), default=(max if is_korean else min)(keys))
            parts.append(Token(keys[stop], token.word, token.start + start, token.start + stop))
            start = stop
        letters = [part.key for part in parts if not part.key.isdigit()]
        is_all_named = self._keys.issuperset(letters) and len("".join(letters)) > 2  # "smith92", and not "A4"
        is_parted = not in_prose or is_korean or is_all_named or any(key in self._compounds for key in letters)
        return parts if is_parted else [token]

    def _matches(self, tokens: Sequence[Token], words: Sequence[str]) -> Iterator[tuple[Sequence[Token], Row]]:
        """A name takes in any filler within it: "Ann, um, Lee"."""
        for start in range(len(tokens)):
            said: list[Token] = []
            for stop in range(start + 1, len(tokens) + 1):
                keys = tuple(token.key for token in (*said, tokens[stop - 1]))
                if keys in self._rows or keys in self._openings:
                    said.append(tokens[stop - 1])
                elif not (said and is_filler(keys[-1])):
                    break
                row = self._rows.get(keys)
                if row and (len(said) == stop - start or not row[0].islower()) and _is_one_phrase(said, words, row[0]):
                    yield tokens[start:stop], row


def _whole_words(words: Sequence[Word]) -> list[list[Word]]:
    """The pieces of each. Amid Chinese or Japanese, Whisper times a Latin name as several words."""
    whole: list[list[Word]] = []
    for word in words:
        if whole and _TWO_LETTERS.fullmatch(whole[-1][-1].word[-1:] + word.word[:1]):
            whole[-1].append(word)
        else:
            whole.append([word])
    return whole


def _tokens(words: Sequence[str]) -> Iterator[Token]:
    for index, word in enumerate(words):
        for found in _TOKEN.finditer(word):
            yield Token(_key(found[0]), index, *found.span())


def _key(written: str) -> str:
    return unicodedata.normalize("NFKC", written).casefold().translate({0x2019: "'", 0x307: None, 0xAD: None})


def _may_run_together(keys: Sequence[str], row: str) -> bool:
    """As a name does in an address or a hashtag, "annlee", and as a telephone number does."""
    word = "".join(keys)
    is_name = word.isalpha() and not row.islower() and not is_english_word(word)
    return len(keys) > 1 and (is_name or (word.isdigit() and len(word) > 6))


def _starts_word(text: str, at: int) -> bool:
    """As each of "with", "J", "Lee" and "02" does in "withJLee02"."""
    before, here = text[at - 1], text[at]
    is_capital = here.isupper() and before.isalpha() and (before.islower() or text[at + 1 : at + 2].islower())
    return is_capital or ((before + here).isalnum() and before.isdigit() != here.isdigit())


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
