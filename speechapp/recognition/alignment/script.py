"""A user's text, taken apart for alignment: its words as they were written, and its paragraphs, turns or cues."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats import readers
from speechapp.formats.text_files import read_text, with_plain_newlines
from speechapp.languages.identification import identify
from speechapp.languages.rules import is_abbreviation, is_filler
from speechapp.spacing import space_between, split_words
from speechapp.text.readings import readings
from speechapp.transcript import Note, Subtitle, SubtitleFile, Transcript

MAX_CHARACTERS = 1_000_000  # some 18 hours of speech
MAX_WORD_CHARACTERS = 300  # anything longer is not a word, but data that has strayed into the text
UNWRAPPED_CHARACTERS = 200  # a line this long was not wrapped by an editor, so each line is a paragraph

_SENTENCE_END = re.compile(r"[.?!…。？！؟।]\W*$")
_UNSPOKEN = re.compile(r"\[[^\[\]]{1,300}\]|<\w[\w ]{0,30}>")  # [laughter] and <inaudible>
_MAYBE_SPOKEN = re.compile(r"\([^()]{1,300}\)")
_LABEL = re.compile(r"\s*(?P<time>\[[\d:.]+\] )?(?P<name>[^\W\d][\w.'’-]{0,24}(?: [\w.'’-]{1,24}){0,3}) ?:(?!\S)")
_HEADING = re.compile(r"(chapter|example|lesson|note|part|rule|section|step|tip|warning)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    """A paragraph, a turn or a cue. No segment spans two."""

    text: str
    number: int  # of its first line in a plain text; else of the cue or segment
    speaker: str | None = None
    turn: int = 0  # the blocks of one turn share this
    starts_paragraph: bool | None = None
    is_cue: bool = False
    subtitle: Subtitle | None = None  # how the cue was shown, if it was read from subtitles


@dataclass(frozen=True)
class ScriptWord:
    written: str  # with its punctuation, even where a space stands between them
    spoken: str  # the part of it to listen for; nothing of what is never spoken, such as [laughter]
    block: int
    line: int
    ends_sentence: bool = False
    is_aside: bool = False  # it is no surprise if it is not in the audio
    space: str = " "  # before it

    @property
    def token(self) -> str:
        return self.space + self.written


@dataclass(frozen=True)
class Script:
    name: str
    blocks: list[Block]
    words: list[ScriptWord]
    unit: str  # what a word's `line` counts: "line", "cue" or "segment"
    file: SubtitleFile | None = None
    notes: tuple[Note, ...] = ()

    def ends_passage(self, index: int) -> bool:
        """Whether this word is the last of a sentence or a block."""
        word, following = self.words[index], self.words[index + 1 : index + 2]
        return word.ends_sentence or not following or following[0].block != word.block


def load_script(
    source: str | os.PathLike[str] | Transcript, keep_lines: bool = False, encoding: str | None = None
) -> Script:
    """`source` is a text, a path to one, or a transcript. The text may be plain, SRT, VTT, ASS or JSON."""
    name = "the text"
    if isinstance(source, os.PathLike):
        name = os.fspath(source)
        source = read_text(name, readers.MAX_CHARACTERS, encoding)
    if isinstance(source, str):
        source = with_plain_newlines(source)
        if readers.format_of(source, Path(name)):
            source = readers.parse_transcript(source, Path(name))
    if len(source if isinstance(source, str) else source.text) > MAX_CHARACTERS:
        raise SpeechappError(f"{name}: longer than the limit of {MAX_CHARACTERS:,} characters")
    if isinstance(source, str):
        unit, blocks = "line", list(_text_blocks(source.split("\n"), keep_lines))
    else:
        blocks = list(_segment_blocks(source, keep_lines))
        unit = "cue" if blocks and blocks[0].subtitle else "segment"
    for block in blocks:
        for line, content in enumerate(block.text.split("\n"), start=block.number):
            if any(len(word.strip()) > MAX_WORD_CHARACTERS for word in split_words(content)):
                raise SpeechappError(f"{name}: {unit} {line} has a word of more than {MAX_WORD_CHARACTERS} characters")
    names = _speaker_names([block.text for block in blocks]) if unit == "cue" else set()
    marked = any(_SENTENCE_END.search(word) for block in blocks for word in split_words(block.text))
    language = identify(" ".join(block.text for block in blocks))
    words = [word for index, block in enumerate(blocks) for word in _words(block, index, names, marked, language)]
    if not any(word.spoken for word in words):
        raise SpeechappError(f"{name}: there are no words in it")
    carried = Transcript() if isinstance(source, str) else source
    return Script(name, blocks, words, unit, carried.subtitle_file, carried.notes)


def _text_blocks(lines: list[str], keep_lines: bool) -> Iterator[Block]:
    names = _speaker_names(lines)
    no_blank_line = all(map(str.strip, "\n".join(lines).strip().split("\n")))
    line_is_paragraph = no_blank_line and max(map(len, lines)) >= UNWRAPPED_CHARACTERS
    found: list[tuple[Block, list[str]]] = []
    speaker, turn, after_break = None, 0, True
    for number, line in enumerate(lines, start=1):
        label = _label(line, names)
        if label:
            speaker, turn, line = label["name"], number, (label["time"] or "") + line[label.end() :]
        elif not line.strip():
            after_break = True
            continue
        opens = bool(label) or after_break or line_is_paragraph
        name_alone_above = bool(found) and not label and not found[-1][1][-1].strip()
        if (opens or keep_lines) and not name_alone_above:
            found.append((Block("", number, speaker, turn, opens, keep_lines), []))
        found[-1][1].append(line)
        after_break = False
    one_paragraph = sum(bool(block.starts_paragraph) for block, _ in found) == 1
    for block, own in found:
        text = "\n".join(own)
        if not text.strip():  # a name with no words after it
            text, block = f"{block.speaker}:", replace(block, speaker=None)
        elif block.turn != block.number and not _UNSPOKEN.sub("", text).strip():  # an aside between two turns
            block = replace(block, speaker=None)
        yield replace(block, text=text, starts_paragraph=None if one_paragraph else block.starts_paragraph)


def _segment_blocks(transcript: Transcript, keep_lines: bool) -> Iterator[Block]:
    turns = itertools.groupby(enumerate(transcript.segments, start=1), lambda numbered: numbered[1].speaker)
    for turn, (speaker, segments) in enumerate(turns):
        for number, segment in segments:
            text, is_cue = " ".join(segment.text.split()), keep_lines or segment.subtitle is not None
            yield Block(text, number, speaker, turn, segment.starts_paragraph, is_cue, segment.subtitle)


def _speaker_names(lines: list[str]) -> set[str]:
    """The names that open turns, as in "Ann: Hello". A colon alone is not enough, since prose has them too."""
    labels = [label["name"] if (label := _LABEL.match(line)) else "" for line in lines]
    counts = Counter(name for name in labels if name and not _HEADING.match(name))
    likely = set()
    for name, before, before_name in zip(labels, ["", *lines], ["", *labels], strict=False):
        if name in counts:
            capitalised = not name[0].islower() and not name.split()[-1][0].islower()
            after_a_turn = bool(before_name or not before.strip() or _SENTENCE_END.search(before[-20:]))
            if (capitalised and (after_a_turn or name.isupper())) or (counts[name] > 1 and name.count(" ") < 2):
                likely.add(name)
    opening = next((name for name, line in zip(labels, lines, strict=True) if line.strip()), "")
    several = sum(counts[name] for name in likely) > 1
    is_dialogue = several or any(name.isupper() or name == opening for name in likely)
    return {name for name in counts if name in likely or name.istitle()} if is_dialogue else set()


def _label(line: str, names: set[str]) -> re.Match[str] | None:
    label = _LABEL.match(line)
    return label if label and label["name"] in names else None


def _words(block: Block, index: int, names: set[str], marked: bool, language: str) -> list[ScriptWord]:
    """In a text that is not `marked` with full stops, each line counts as a sentence."""
    unspoken, asides = _covered(block.text, _UNSPOKEN), _covered(block.text, _MAYBE_SPOKEN)
    if label := _label(block.text, names):  # a cue keeps the name in its text
        unspoken.update(range(label.end()))
    words: list[ScriptWord] = []
    opening, line = "", block.number  # `opening` is marks that wait for the next word
    stop, opening_space = 0, " "
    for token in split_words(block.text.rstrip()):
        written, before, stop = token.lstrip(), block.text[max(0, stop - 2) : stop], stop + len(token)
        places = range(stop - len(written), stop)
        line += token.count("\n")
        is_wrapped = "\n" in token or not before
        space = space_between(before or written, written) if is_wrapped else " " * (token != written)
        if words and not marked and words[-1].line != line:
            words[-1] = replace(words[-1], ends_sentence=True)
        spoken = "".join(block.text[at] for at in places if at not in unspoken)
        if opening:
            opening, space = opening + space, opening_space
        opening_space = space
        if readings(spoken):
            is_aside = places[0] in asides or is_filler(written.strip(",.…-"), language)
            words.append(
                ScriptWord(opening + written, spoken, index, line, _ends_sentence(written, language), is_aside, space)
            )
        elif unspoken.intersection(places):
            ends = bool(words) and words[-1].ends_sentence and words[-1].line == line
            if ends:  # an aside after a sentence stays with it
                words[-1] = replace(words[-1], ends_sentence=False)
            words.append(ScriptWord(opening + written, "", index, line, ends or written[-1] in ".?!", True, space))
        elif words and not opening and words[-1].line == line and written[0] not in "([“‘«":
            words[-1] = _followed_by(words[-1], written, space)
        else:
            opening += written
            continue
        opening = ""
    if not words:
        return [ScriptWord(opening, "", index, line, True, is_aside=True)] if opening else []
    if opening:
        words[-1] = _followed_by(words[-1], opening, opening_space)
    return words if block.is_cue else [*words[:-1], replace(words[-1], ends_sentence=True)]


def _covered(text: str, pattern: re.Pattern[str]) -> set[int]:
    return {place for match in pattern.finditer(text) for place in range(*match.span())}


def _followed_by(word: ScriptWord, marks: str, space: str) -> ScriptWord:
    return replace(
        word,
        written=word.written + space + marks,
        ends_sentence=word.ends_sentence or bool(_SENTENCE_END.search(marks)),
    )


def _ends_sentence(written: str, language: str) -> bool:
    return bool(_SENTENCE_END.search(written)) and not (written[-1] == "." and is_abbreviation(written[:-1], language))
