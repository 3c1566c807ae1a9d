"""Give times to a text that the user already has.

The audio is recognised as for a transcript, by whichever model runs, and the text's words take the times of those that
were heard in their place.
"""

import itertools
import textwrap
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from speechapp.audio.recordings import Recording
from speechapp.errors import SpeechappError
from speechapp.formats.retiming import spread, whole_words
from speechapp.recognition.alignment.matching import match_words, spellings_of
from speechapp.recognition.alignment.script import Script
from speechapp.recognition.alignment.segments import to_segments
from speechapp.recognition.alignment.speech import Speech
from speechapp.recognition.alignment.unheard import fill_in, runs
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.pipeline import Models, Transcription
from speechapp.spacing import joined
from speechapp.times import clock
from speechapp.transcript import Transcript, Word

QUOTE_WIDTH = 80  # of a passage in a warning; its line number finds the rest
SHORT_PASSAGE = 2  # words. A model passes over so many now and then: a filler, a stammer, a word under another voice
MOST_SHORT_QUOTED = 5


@dataclass(frozen=True)
class Passage:
    """Words in a row that were not found in the audio."""

    first: int  # counted in words from the start of the text
    where: str  # such as "line 4"
    words: tuple[str, ...]
    after: float  # the time at which the last word before it ends
    kept: bool

    @property
    def warning(self) -> str:
        count, time = len(self.words), clock(self.after)
        quote = textwrap.shorten(joined(self.words), QUOTE_WIDTH, placeholder=" ...")
        fate = "kept but not heard (placed" if self.kept else "not in the audio (expected"
        return f"{self.where}: {'1 word is' if count == 1 else f'{count} words are'} {fate} after {time}): {quote}"


@dataclass(frozen=True)
class Alignment:
    transcript: Transcript  # empty if none of the text was found
    unheard: tuple[Passage, ...]


def hear(models: Models, recording: Recording, progress: Callable[[float], object]) -> tuple[Transcript, float]:
    """Every word of the recording, even one that is sung or faint, and the recording's length."""
    transcription = Transcription(models, recording, DecodingOptions(verbatim=True, gate=False))
    with closing(transcription.steps()) as steps:
        for _ in steps:
            progress(transcription.seconds)
    return transcription.transcript, transcription.seconds


def aligned_transcript(script: Script, heard: Transcript, seconds: float) -> Transcript:
    """The script with its times, and a warning for each passage that was not found. The audio is `seconds` long."""
    alignment = align(script, heard, seconds)
    if not alignment.transcript.segments:
        cause = f"which begins {textwrap.shorten(heard.text, QUOTE_WIDTH, placeholder=' ...')!r}"
        cause = cause if heard.words else "in which no words were heard"
        raise SpeechappError(f"{script.name}: none of this text was found in the audio, {cause}")
    short = [passage for passage in alignment.unheard if len(passage.words) <= SHORT_PASSAGE]
    quoted = [passage for passage in alignment.unheard if len(passage.words) > SHORT_PASSAGE]
    counted = short[MOST_SHORT_QUOTED:]
    warnings = [passage.warning for passage in sorted(quoted + short[:MOST_SHORT_QUOTED], key=lambda each: each.first)]
    if counted:
        words = sum(len(passage.words) for passage in counted)
        warnings.append(f"{words} more, one or two at a time, are kept but not heard; in JSON their probability is 0")
    return replace(alignment.transcript, warnings=tuple(warnings))


def align(script: Script, heard: Transcript, seconds: float) -> Alignment:
    spoken = [word for segment in heard.segments for word in whole_words(segment.words)]
    speech = Speech(spoken, max([seconds, *(word.end for word in spoken)]))
    found = _found(script, spoken, heard.language)
    if not any(found):
        return Alignment(Transcript(), ())
    timed = fill_in(script, found, speech)
    segments = to_segments(script, timed, found, heard.language)
    transcript = Transcript(segments, heard.language, subtitle_file=script.file, notes=script.notes)
    return Alignment(transcript, tuple(_passages(script, timed, found)))


def _found(script: Script, spoken: list[Word], language: str) -> list[Word | None]:
    """Each of the script's words with its time, or None if it was not heard."""
    written = [(at, each) for at, word in enumerate(script.words) if (each := spellings_of(word.spoken, language))]
    heard = [(word, each) for word in spoken if (each := spellings_of(word.word, language))]
    opens = [at == 0 or script.ends_passage(at - 1) for at, _ in written]
    found: list[Word | None] = [None] * len(script.words)
    free = 0.0
    for pair in match_words([each for _, each in written], [each for _, each in heard], opens):
        places, words = [written[at][0] for at in pair.written], [heard[at][0] for at in pair.heard]
        start = max(free, words[0].start)
        free = max(start, words[-1].end)
        probability = max(0.01, pair.similarity**2 * min(word.probability for word in words))
        for at, word in zip(places, spread([script.words[at].token for at in places], start, free), strict=True):
            found[at] = replace(word, probability=probability)
    return found


def _passages(script: Script, timed: list[Word | None], found: list[Word | None]) -> Iterator[Passage]:
    for run in (run for is_found, run in runs(found) if not is_found):
        after = before.end if run.start and (before := timed[run.start - 1]) else 0.0
        expected = [index for index in run if not (script.words[index].is_aside and timed[index])]
        for kept, group in itertools.groupby(expected, lambda index: timed[index] is not None):
            indices = list(group)
            where = f"{script.unit} {script.words[indices[0]].line}"
            yield Passage(indices[0], where, tuple(script.words[index].written for index in indices), after, kept)
