"""One press's audio as one text, and as a run in the history."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.formats.display import printable
from speechapp.formats.runs import Header
from speechapp.jobs.dictation.pauses import shorten_pauses
from speechapp.jobs.live.autosave import Autosave
from speechapp.jobs.live.options import LiveOptions
from speechapp.languages.codes import ENGLISH
from speechapp.languages.identification import identify
from speechapp.recognition.options import with_command_hints
from speechapp.text.dictation import dictate
from speechapp.transcript import Segment

if TYPE_CHECKING:
    from speechapp import Recognizer


def transcribe(
    recognizer: "Recognizer", options: LiveOptions, blocks: Iterable[Samples]
) -> tuple[list[Segment], float, tuple[str, ...]]:
    """The segments, the length that was heard, and warnings. All but the last window is done while the user talks."""
    stream = recognizer.open_stream(with_command_hints(options.decoding) if options.dictation else options.decoding)
    segments = [segment for block in shorten_pauses(blocks) for segment in stream.feed(block)] + stream.finish()
    written = dictate(segments, not options.decoding.verbatim) if options.dictation else segments
    return written, stream.seconds, stream.warnings


def warm_up(recognizer: "Recognizer", options: LiveOptions) -> None:
    """Do now what the first press would wait for: reading the weights, and the imports that come late."""
    recognizer.open_stream(options.decoding)  # options that the model cannot take are refused here
    language = options.decoding.language or (ENGLISH if ENGLISH in recognizer.languages else recognizer.languages[0])
    stream = recognizer.open_stream(replace(options.decoding, gate=False, language=language))
    stream.feed(np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE // 2).astype(np.float32))
    stream.finish()
    identify("a few words to load the language identifier")


def text_to_type(segments: Sequence[Segment]) -> str:
    """It has a line break only where one was dictated, and no other control character."""
    return printable("".join(word.word for segment in segments for word in segment.words), lines=True).strip(" ")


def save(segments: Sequence[Segment], seconds: float, header: Header) -> None:
    with closing(Autosave.begin(header)) as autosave:
        autosave.append(*segments)
        autosave.finish(header.parties, seconds, keep_audio=False)
