"""The models, loaded once and shared by any number of streams."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.jit import compile_kernels
from speechapp.engine.parakeet.network import Parakeet
from speechapp.engine.scheduler import Priority, Scheduler
from speechapp.engine.wav2vec2.network import Wav2Vec2
from speechapp.errors import InvalidInputError, SpeechappError
from speechapp.languages.identification import main_language
from speechapp.models.catalogue import AUTO, LARGE, find_source
from speechapp.models.loading import load_network
from speechapp.progress import Progress, no_progress
from speechapp.recognition.ctc.decoding import WINDOW
from speechapp.recognition.ctc.model import CtcModel
from speechapp.recognition.options import DecodingOptions, with_command_hints
from speechapp.recognition.recordings import Recording, opened
from speechapp.recognition.samples import Resampler, as_floats
from speechapp.recognition.segments import Segmenter
from speechapp.recognition.speakers.channels import Channel, label_channels
from speechapp.recognition.speakers.embedding import Embedder
from speechapp.recognition.speakers.labelling import Labelling, LiveLabeller
from speechapp.recognition.speech_model import SpeechModel
from speechapp.recognition.stream import Stream
from speechapp.recognition.transducer.model import TransducerModel
from speechapp.text.dictation import dictate
from speechapp.text.hints import clean_hints
from speechapp.transcript import Segment, Transcript, milliseconds

__all__ = ["Recognizer", "Stream"]

SPEECH_ARCHITECTURES = ("Wav2Vec2ForCTC", "ParakeetForTDT")
SPEECH_MODEL_OF: dict[type, Callable[[Any, Progress], SpeechModel]] = {
    Wav2Vec2: CtcModel,
    Parakeet: lambda network, progress: TransducerModel(network),
}
MOST_DEFAULT_THREADS = 8  # a layer has only 16 heads, and 16 blocks of outputs, to share out


class Recognizer:
    """Speech to text. Threads may share one: they take turns at the engine, a window at a time."""

    def __init__(
        self,
        model: str | os.PathLike[str] = AUTO,
        threads: int | None = None,
        precision: str = "int8",
        *,
        progress: Progress = no_progress,
    ) -> None:
        """`model` is a built-in one's name, a hub id or a folder. `progress` hears of a first start's steps."""
        if precision not in ("int8", "float32"):
            raise InvalidInputError(f"precision must be int8 or float32, not {precision!r}")
        if threads is not None and threads < 1:
            raise InvalidInputError(f"threads must be at least 1, not {threads}")
        source = find_source(os.fspath(model))
        self._name, self._precision, self._progress = source.name, precision, progress
        network = load_network(source, precision, progress, SPEECH_ARCHITECTURES)
        self._start(SPEECH_MODEL_OF[type(network)](network, progress), threads)

    @classmethod
    def around(cls, model: SpeechModel, threads: int | None = None) -> "Recognizer":
        """For training and tests, which bring a model of their own."""
        recognizer = cls.__new__(cls)
        recognizer._name, recognizer._precision, recognizer._progress = "this model", "int8", no_progress
        recognizer._start(model, threads)
        return recognizer

    def _start(self, model: SpeechModel, threads: int | None) -> None:
        compile_kernels(self._progress)
        self.threads = threads or default_threads()
        self._model, self._scheduler = model, Scheduler(self.threads)

    @property
    def model_name(self) -> str:
        """Of the model that runs, which for "auto" is another."""
        return self._name

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages that the model knows."""
        return self._model.languages

    def transcribe(
        self,
        audio: Recording,
        sample_rate: int = SAMPLE_RATE,
        *,
        hints: Iterable[str] | None = None,
        verbatim: bool = False,
        greedy: bool = False,
        gate: bool = True,
        language: str | None = None,
        context: str | None = None,
        speakers: int | str | None = None,
        split_channels: bool = False,
        dictation: bool = False,
    ) -> Transcript:
        """Transcribe a file, or samples at `sample_rate`. Damage in a file is passed over, with a `UserWarning`."""
        options = DecodingOptions(clean_hints(hints or ()), verbatim, greedy, gate, language, context, speakers)
        channels: list[Channel] = []
        with opened(audio, sample_rate) as recording:
            for channel in recording.channels(split_channels):
                stream = self.open_stream(with_command_hints(options) if dictation else options, from_file=True)
                heard = [segment for block in recording.blocks(channel) for segment in stream.feed(block)]
                heard += stream.finish()
                heard = dictate(heard, capitals=not verbatim) if dictation else heard
                channels.append(Channel(as_channel(heard, channel), recording.blocks(channel)))
            if speakers:
                return self.transcript_of(label_channels(channels, speakers, self.label_speakers), options)
        return self.transcript_of((segment for each in channels for segment in each.segments), options)

    def stream(
        self,
        sample_rate: int = SAMPLE_RATE,
        *,
        hints: Iterable[str] | None = None,
        verbatim: bool = False,
        greedy: bool = False,
        gate: bool = True,
        language: str | None = None,
        context: str | None = None,
        speakers: int | str | None = None,
    ) -> Stream:
        """Start a stream, loading the language model if these options need it."""
        options = DecodingOptions(clean_hints(hints or ()), verbatim, greedy, gate, language, context, speakers)
        return self.open_stream(options, sample_rate)

    def align(
        self,
        audio: Recording,
        text: str | os.PathLike[str] | Transcript,
        sample_rate: int = SAMPLE_RATE,
        *,
        keep_lines: bool = False,
    ) -> Transcript:
        """Give times to a script or subtitles. A `str` is the text itself. With Parakeet, this loads `large`."""
        from speechapp.recognition.ctc.alignment.aligner import align_text

        with opened(audio, sample_rate) as recording:
            return align_text(self._aligner, recording.blocks(), text, keep_lines=keep_lines, warn=recording.warn)

    @property
    def letters(self) -> tuple[str, ...]:
        """What each column of `logits` stands for: a lower-case letter, " ", or "" for the blank and other specials."""
        return self._ctc.alphabet.letters

    @property
    def blank(self) -> int:
        return self._ctc.alphabet.blank

    @property
    def frame_samples(self) -> int:
        return self._ctc.network.frontend.frame_samples

    def logits(self, window: ArrayLike) -> np.ndarray:
        """Letter scores, [frames, letters], for up to 5 s of 16 kHz samples. No gate, and nothing is remembered."""
        model, samples = self._ctc, as_floats(window)
        if samples.ndim != 1 or len(samples) > WINDOW:
            raise InvalidInputError(f"a window is one channel of at most {WINDOW} samples, not {samples.shape}")
        with self._scheduler.turn(Priority.FILE) as turn:
            logits = model.logits(samples, turn.workspace)
        return np.empty((0, len(self.letters)), np.float32) if logits is None else logits

    # The rest is for the package's own use, and may change.

    def open_stream(
        self, options: DecodingOptions, sample_rate: int = SAMPLE_RATE, *, from_file: bool = False
    ) -> Stream:
        """A stream `from_file` gives way to those of people talking, and by default has long context.

        It gives no speakers either: `labelling` does better, once the whole file has been heard.
        """
        if options.language and options.language not in self.languages:
            raise InvalidInputError(f"{self._name} knows only English; for {options.language}, use the model parakeet")
        decoder = self._model.decoder(replace(options, context=options.context or ("long" if from_file else "short")))
        priority = Priority.FILE if from_file else Priority.LIVE
        # Made for a file too, so that a model with no speaker head is refused before the work and not after it.
        labeller = LiveLabeller(options.speakers, self._embedder(priority)) if options.speakers else None
        segmenter = Segmenter(options, self.languages, decoder.punctuator)
        return Stream(
            Resampler(sample_rate), decoder, segmenter, self._scheduler, priority, None if from_file else labeller
        )

    def labelling(self, segments: Iterable[Segment], speakers: int | str) -> Labelling:
        return Labelling(segments, speakers, self._embedder(Priority.FILE))

    def label_speakers(
        self, segments: Iterable[Segment], blocks: Iterable[np.ndarray], speakers: int | str
    ) -> list[Segment]:
        labelling = self.labelling(segments, speakers)
        for block in blocks:
            labelling.feed(block)
        return labelling.finish()

    def transcript_of(self, segments: Iterable[Segment], options: DecodingOptions) -> Transcript:
        """In order of time, with the language that was heard."""
        transcript = Transcript(tuple(sorted(segments, key=lambda segment: milliseconds(segment.start))))
        return replace(transcript, language=main_language(transcript.segments, options.language))

    def _embedder(self, priority: Priority) -> Embedder:
        return Embedder(self._model.network, self._name, partial(self._scheduler.turn, priority))

    @property
    def _ctc(self) -> CtcModel:
        if not isinstance(self._model, CtcModel):
            raise SpeechappError(f"{self._name} has no letter scores; use the model large")
        return self._model

    @cached_property
    def _aligner(self) -> "Recognizer":
        if isinstance(self._model, CtcModel):
            return self
        aligner = Recognizer(LARGE.name, self.threads, self._precision, progress=self._progress)
        aligner._scheduler = self._scheduler
        return aligner


def as_channel(segments: Iterable[Segment], channel: int | None) -> list[Segment]:
    return [segment if channel is None else replace(segment, speaker=f"Channel {channel + 1}") for segment in segments]


def default_threads(processes: int = 1) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(1, cores // processes), MOST_DEFAULT_THREADS)
