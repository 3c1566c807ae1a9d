"""Whisper's tokens as text. A token is some bytes, so a character may span several."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from speechapp.spacing import OPENING_MARKS, THAI, UNSPACED
from speechapp.text.words import CLOSERS, COMMAS, SENTENCE_ENDS

MARKS = "".join([*SENTENCE_ENDS, *COMMAS, ":;…：；؛-–—"])
LAO_TIBETAN_BURMESE_KHMER = "\u0e80-\u109f\u1780-\u17ff"
WITHOUT_WORD_SPACES = re.compile(f"[{UNSPACED}{THAI}{LAO_TIBETAN_BURMESE_KHMER}]")
WITHOUT_ANY_SPACES = re.compile(f"[{UNSPACED}]")  # Thai and its neighbours have them between phrases
NEVER_FIRST = "ーゃゅょっャュョッ々ะาำๆ"  # in a word: Japanese and Thai signs that go with the letter before
NEVER_LAST = "เแโใไ"  # Thai vowels that are written before their consonant
DIALOGUE_DASH = re.compile(r"^[-–—.…]+\s*(?!\d)")  # or dots, as subtitles have them before a line
TEXT_AND_MARK = re.compile(rf"(.*?)((?:\s*[{re.escape(MARKS)}][{re.escape(MARKS + CLOSERS)}]*)?)", re.DOTALL)


@dataclass(frozen=True)
class TokenWord:
    """A word, and which tokens spell it: those from `first` to `stop`, and then its mark's."""

    text: str
    mark: str
    spaced: bool
    first: int
    stop: int


class Vocabulary:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = pieces

    def words(self, tokens: Sequence[int]) -> list[TokenWord]:
        """In a script with no spaces, a word is a token, or as many as make whole characters."""
        groups: list[list[tuple[str, range]]] = []
        written = ""  # of the last group
        for text, span in self._whole_characters(tokens):
            if not groups or starts_word(written, text):
                groups.append([])
            groups[-1].append((text, span))
            written = "".join(text for text, _ in groups[-1])
        words: list[TokenWord] = []
        for group in groups:
            written = "".join(text for text, _ in group)
            if said := [span for text, span in group if has_letters(text)]:
                undashed = DIALOGUE_DASH.sub("", written.strip())
                text, mark = TEXT_AND_MARK.fullmatch(undashed).groups()  # type: ignore[union-attr]
                before = words[-1].text[-1] + words[-1].mark if words else text[0]
                is_joined = WITHOUT_ANY_SPACES.search(before) and WITHOUT_ANY_SPACES.search(text[:2])
                spaced = not is_joined and (written[0].isspace() or not words)
                words.append(TokenWord(" ".join(text.split()), mark, spaced, group[0][1].start, said[-1].stop))
        return words

    def spelling(self, text: str) -> list[int]:
        """Byte-pair encoding. A token's number is also the rank of the merge that makes it."""
        tokens = []
        for word in re.findall(r" ?[^\W\d]+| ?\d+|'s| ?[^\w\s]+", text):
            parts = [bytes([byte]) for byte in word.encode()]
            while merges := [
                (self._ids[pair], i) for i in range(len(parts) - 1) if (pair := parts[i] + parts[i + 1]) in self._ids
            ]:
                token, i = min(merges)
                parts[i : i + 2] = [self._pieces[token]]
            tokens += [self._ids[part] for part in parts]
        return tokens

    def _whole_characters(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        """The text in pieces, each with its tokens. Bytes that make no character are dropped."""
        decoder, found, first = codecs.getincrementaldecoder("utf-8")("ignore"), [], 0
        for index, token in enumerate(tokens):
            if text := decoder.decode(self._pieces[token]).replace("\ufffd", ""):
                found.append((text, range(first, index + 1)))
                first = index + 1
        return found

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        return {piece: token for token, piece in enumerate(self._pieces)}


def has_letters(text: str) -> bool:
    """Or digits, or the signs that are read out, such as % and €."""
    return any(
        unicodedata.category(each)[0] in "LMN" or unicodedata.category(each) == "Sc" or each in "%&+=" for each in text
    )


def starts_word(before: str, text: str) -> bool:
    """Whether `text` begins another word than the one that is written so far."""
    if not has_letters(before):  # an opening quote waits for its word
        return False
    if not has_letters(text):  # a closing mark may follow a space, as in French
        opens = text.strip()[:1] in (*OPENING_MARKS, "¿", "¡", "«", "„")
        return opens or (text[0].isspace() and text.strip()[:1] not in (*MARKS, "»"))
    if unicodedata.category(text[0])[0] == "M" or text[0] in NEVER_FIRST or before[-1] in NEVER_LAST:
        return False
    return text[0].isspace() or any(map(WITHOUT_WORD_SPACES.match, (before[-1], text[0])))
