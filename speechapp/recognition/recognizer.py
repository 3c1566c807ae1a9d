"""The models, loaded once and shared by any number of streams."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.recordings import AudioInput, Recording, opened
from speechapp.audio.samples import Resampler, as_floats
from speechapp.engine.cores import default_threads
from speechapp.engine.kernels.jit import compile_kernels
from speechapp.engine.scheduler import Priority, Scheduler
from speechapp.errors import InvalidInputError, SpeechappError
from speechapp.formats import savable
from speechapp.languages.identification import main_language
from speechapp.models.catalogue import AUTO, ModelSource, find_source
from speechapp.progress import Progress, no_progress
from speechapp.recognition.auto.choice import ModelChoice
from speechapp.recognition.backends import WINDOWS_OFF_CORE, Backend
from speechapp.recognition.ctc.model import WINDOW, CtcModel
from speechapp.recognition.families import load_model
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.pipeline import Transcription
from speechapp.recognition.speakers.embedding import Embedder
from speechapp.recognition.speakers.labelling import FileLabeller, LiveLabeller
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.recognition.speakers.store import paths_in_use
from speechapp.recognition.speech_model import SpeechModel
from speechapp.recognition.stream import WINDOWS_PER_THREAD, Stream
from speechapp.text.hints import clean_hints
from speechapp.text.replacement_tables import Table, checked_replacements
from speechapp.transcript import Segment, Transcript, milliseconds


class Recognizer:
    """Speech to text. Threads may share one: they take turns at the engine, a few windows at a time."""

    may_download = True  # whether `auto` may download Whisper when some speech needs it

    def __init__(
        self,
        model: str | os.PathLike[str] = AUTO,
        threads: int | None = None,
        precision: str = "int8",
        *,
        backend: str = "auto",
        progress: Progress = no_progress,
    ) -> None:
        """`model` is a built-in one's name, a hub id or a folder. `progress` hears of a first start's steps.

        `backend` is "cpu", "cuda", or "auto" for a GPU if there is one that works. `precision` is the CPU's.
        """
        if precision not in ("int8", "float32"):
            raise InvalidInputError(f"precision must be int8 or float32, not {precision!r}")
        if threads is not None and not (isinstance(threads, int | np.integer) and threads >= 1):
            raise InvalidInputError(f"threads must be a whole number, at least 1, not {threads!r}")
        source = find_source(os.fspath(model))
        self._precision, self._progress = precision, progress
        self._backend = Backend(backend, threads or default_threads(), progress)
        self._start(ModelChoice(source.name, self._load(source), self._load if model == AUTO else None), threads)

    @classmethod
    def around(cls, model: SpeechModel, threads: int | None = None) -> "Recognizer":
        """For training and tests, which bring a model of their own."""
        recognizer = cls.__new__(cls)
        recognizer._precision, recognizer._progress, recognizer._backend = "int8", no_progress, Backend()
        recognizer._start(ModelChoice("this model", model), threads)
        return recognizer

    def _load(self, source: ModelSource, download: bool = True) -> SpeechModel:
        return load_model(source, self._precision, self._progress, download and self.may_download, self._backend)

    def _start(self, models: ModelChoice, threads: int | None) -> None:
        compile_kernels(self._progress)
        self.threads = threads or default_threads()
        self._models, self._scheduler = models, Scheduler(self.threads, WINDOWS_OFF_CORE * self._backend.uses_gpu)

    @property
    def backend(self) -> str:
        """Where the model runs: "cpu" or "cuda"."""
        return "cuda" if self._backend.uses_gpu else "cpu"

    @property
    def model_name(self) -> str:
        """Of the model that runs, which for "auto" is another."""
        return self._models.name

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the languages that the model knows."""
        return self._models.languages

    def transcribe(
        self,
        audio: AudioInput,
        sample_rate: int = SAMPLE_RATE,
        *,
        hints: Iterable[str] | None = None,
        verbatim: bool = False,
        greedy: bool = False,
        gate: bool = True,
        language: str | None = None,
        context: str | None = None,
        speakers: int | str | None = None,
        voices: bool = True,
        clean: bool = False,
        replacements: Table = (),
        translate: bool = False,
        split_channels: bool = False,
        dictation: bool = False,
        start: float | None = None,
        end: float | None = None,
        progress: Callable[[float, float | None], object] | None = None,
    ) -> savable.Transcript:
        """Transcribe a file, or samples at `sample_rate`. What went wrong, if anything, is in the result's `warnings`.

        `progress` is called with the seconds done and the seconds in all, if they are known. It may raise to cancel.
        """
        options = DecodingOptions(clean_hints(hints or ()), verbatim, greedy, gate, language, context, speakers, voices)
        options = replace(options, translate=translate, clean=clean, replacements=checked_replacements(replacements))
        with opened(audio, sample_rate, start or 0.0, end) as recording:
            if split_channels:
                recording.split_channels()
            total = recording.seconds() if progress else None
            transcription = Transcription(self, recording, options, dictation)
            with closing(transcription.steps()) as steps:
                for _ in steps:
                    done = transcription.seconds / len(recording.channels)
                    if progress:
                        progress(done, None if total is None else max(done, total))
            if progress and done != total:  # a header's length is seldom exact
                progress(done, done)
        _warn_of_damage(recording)
        return savable.savable(transcription.transcript)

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
        voices: bool = True,
        translate: bool = False,
        clean: bool = False,
        replacements: Table = (),
    ) -> Stream:
        """Start a stream, loading the language model if these options need it."""
        options = DecodingOptions(clean_hints(hints or ()), verbatim, greedy, gate, language, context, speakers, voices)
        options = replace(options, translate=translate, clean=clean, replacements=checked_replacements(replacements))
        return self.open_stream(options, sample_rate)

    def align(
        self,
        audio: AudioInput,
        text: str | os.PathLike[str] | Transcript,
        sample_rate: int = SAMPLE_RATE,
        *,
        keep_lines: bool = False,
        encoding: str | None = None,
    ) -> savable.Transcript:
        """Give times to a script or subtitles. A `str` is the text itself. What was not heard is in `warnings`."""
        from speechapp.recognition.alignment.aligner import aligned_transcript, hear
        from speechapp.recognition.alignment.script import load_script

        script = load_script(text, keep_lines, encoding)
        with opened(audio, sample_rate) as recording:
            aligned = aligned_transcript(script, *hear(self, recording, lambda seconds: None))
        recording.warnings |= dict.fromkeys(aligned.warnings)
        _warn_of_damage(recording)
        return savable.savable(replace(aligned, warnings=tuple(recording.warnings)))

    @property
    def letters(self) -> tuple[str, ...]:
        """What each column of `logits` stands for: a lower-case letter, " ", or "" for the blank and other specials."""
        return self._ctc.alphabet.letters

    def logits(self, window: ArrayLike) -> np.ndarray:
        """Letter scores, [frames, letters], for up to 5 s of 16 kHz samples. No gate, and nothing is remembered."""
        model, samples = self._ctc, as_floats(window)
        if samples.ndim != 1 or len(samples) > WINDOW:
            raise InvalidInputError(f"a window is one channel of at most {WINDOW} samples, not {samples.shape}")
        with self._scheduler.turn(Priority.FILE) as turn:
            logits = model.logits(samples, turn.workspace)
        return np.empty((0, len(self.letters)), np.float32) if logits is None else logits

    # The rest is for the package's own use, and may change.

    @property
    def gpu_failure(self) -> str | None:
        """Why a GPU that is there is not used."""
        return self._backend.failure

    def model_for(self, options: DecodingOptions) -> str:
        """The name of the model that a stream with these options starts with. Those that none can meet are refused."""
        return self._models.name_for(options)

    @property
    def windows_at_once(self) -> int:
        """How many callers it takes to keep the engine busy, if each has one window."""
        return self._scheduler.under_way

    def interrupt(self) -> None:
        """Cancel the work of every thread that is in the engine now."""
        self._scheduler.interrupt()

    def open_stream(
        self, options: DecodingOptions, sample_rate: int = SAMPLE_RATE, *, from_file: bool = False
    ) -> Stream:
        """A stream `from_file` gives way to those of people talking, and by default has long context.

        It gives no speakers either: `file_labeller` does better, once the whole file has been heard.
        """
        model = self._models.model_for(options)
        options = replace(options, context=options.context or ("long" if from_file else "short"))
        priority = Priority.FILE if from_file else Priority.LIVE
        speakers = None if from_file else options.speakers
        labeller = LiveLabeller(speakers, *self._voices(options, priority)) if speakers else None
        engine = self._scheduler, max(self.threads, self._scheduler.under_way // WINDOWS_PER_THREAD), priority
        return Stream(model, options, Resampler(sample_rate), *engine, labeller)

    def file_labeller(self, options: DecodingOptions) -> FileLabeller:
        sizes = self._models.model_for(options).capabilities.windows[options.context or "long"]
        return FileLabeller(*self._voices(options, Priority.FILE), sizes)

    def transcript_of(self, segments: Iterable[Segment], options: DecodingOptions) -> Transcript:
        """In order of time, with the language that was heard."""
        transcript = Transcript(tuple(sorted(segments, key=lambda segment: milliseconds(segment.start))))
        return replace(transcript, language=main_language(transcript.segments, options.language))

    def _voices(self, options: DecodingOptions, priority: Priority) -> tuple[Embedder, KnownVoices]:
        embedder = Embedder(self._models.first.capabilities.voices, partial(self._scheduler.turn, priority))
        return embedder, KnownVoices.read(paths_in_use(options), embedder)

    @property
    def _ctc(self) -> CtcModel:
        if not isinstance(self._models.first, CtcModel):
            raise SpeechappError(f"{self._models.name} has no letter scores; use the model large")
        return self._models.first


def _warn_of_damage(recording: Recording) -> None:
    for message in recording.warnings:
        warnings.warn(f"{recording.name}: {message}", stacklevel=3)
