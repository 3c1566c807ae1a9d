"""What clients may send, as types that msgspec checks. Fields that mean nothing here are passed over."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from speechapp.audio.raw import RawFormat
from speechapp.server.refusals import Refusal

T = TypeVar("T")

MOST_KEYWORDS = 1000  # in one request, which pays for building their tree
LONGEST_PROMPT = 20_000  # characters
LONGEST_SILENCE_MS = 60_000
# With these of OpenAI's models the client commits each turn, unless it asks otherwise.
MODELS_WITHOUT_TURNS = ("gpt-realtime-whisper", "gpt-live-transcribe")
LOGPROBS = "item.input_audio_transcription.logprobs"


def checked(fields: Any, kind: type[T], strict: bool = True) -> T:
    """Unless `strict`, text may stand for a number or a truth value, as in a form."""
    try:
        return msgspec.convert(fields, kind, strict=strict)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        name = next(reversed(re.findall(r"\w*[a-z]", path)), None)
        raise Refusal(f"{name or 'the message'}: {problem[:200]}", param=name) from None


class Transcription(Struct, omit_defaults=True):
    """How to transcribe, in the words of OpenAI's API."""

    model: str | None = None
    language: str | None = None
    languages: list[str] | None = None
    keywords: Annotated[list[str], Meta(max_length=MOST_KEYWORDS)] | None = None
    prompt: Annotated[str, Meta(max_length=LONGEST_PROMPT)] | None = None


class Form(Transcription):
    """The fields beside an uploaded file."""

    response_format: Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"] = "json"
    stream: bool = False
    include: list[str] = []
    known_speaker_references: list[str] | None = None


class AudioFormat(Struct):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int | None = None

    @property
    def raw(self) -> RawFormat:
        encoding, rate = {"audio/pcmu": ("ULAW", 8000), "audio/pcma": ("ALAW", 8000)}.get(self.type, ("PCM_16", 24_000))
        return RawFormat(encoding, self.rate or rate)


class TurnDetection(Struct):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    # None: a turn ends when the stream has made its last sentence final.
    silence_duration_ms: Annotated[int, Meta(ge=0, le=LONGEST_SILENCE_MS)] | None = None


class _AudioInput(Struct):
    format: AudioFormat | None = None
    transcription: dict[str, Any] | None = None  # it is checked once it has been merged with the settings so far
    turn_detection: TurnDetection | UnsetType | None = UNSET


class _Audio(Struct):
    input: _AudioInput | None = None


class _Session(Struct):
    audio: _Audio | None = None
    include: list[str] | UnsetType | None = UNSET


class SessionUpdate(Struct, tag="session.update"):
    session: _Session | None = None


class Append(Struct, tag="input_audio_buffer.append"):
    audio: str  # base64, whose lines some encoders wrap


class Commit(Struct, tag="input_audio_buffer.commit"):
    pass


class Clear(Struct, tag="input_audio_buffer.clear"):
    pass


RealtimeEvent = SessionUpdate | Append | Commit | Clear


class RealtimeSettings(Struct):
    format: AudioFormat = msgspec.field(default_factory=AudioFormat)
    transcription: Transcription = msgspec.field(default_factory=Transcription)
    chosen_turn_detection: TurnDetection | UnsetType | None = UNSET
    logprobs: bool = False

    @property
    def turn_detection(self) -> TurnDetection | None:
        if self.chosen_turn_detection is not UNSET:
            return self.chosen_turn_detection
        return None if (self.transcription.model or "").startswith(MODELS_WITHOUT_TURNS) else TurnDetection()

    def updated(self, update: SessionUpdate) -> Self:
        """What the update leaves out stays as it is."""
        session = update.session or _Session()
        given = (session.audio and session.audio.input) or _AudioInput()
        return replace(
            self,
            format=given.format or self.format,
            transcription=self._transcription_with(given.transcription or {}),
            chosen_turn_detection=self.chosen_turn_detection if given.turn_detection is UNSET else given.turn_detection,
            logprobs=self.logprobs if session.include is UNSET else LOGPROBS in (session.include or ()),
        )

    def described(self, model: str) -> dict[str, Any]:
        rate = {"rate": self.format.raw.rate} if self.format.type == "audio/pcm" else {}
        audio = {
            "format": {"type": self.format.type, **rate},
            "transcription": replace(self.transcription, model=model),
            "noise_reduction": None,
            "turn_detection": self.turn_detection,
        }
        return {"type": "transcription", "audio": {"input": audio}, "include": [LOGPROBS] if self.logprobs else None}

    def _transcription_with(self, changes: Mapping[str, Any]) -> Transcription:
        both = dict.fromkeys(("language", "languages"))  # either replaces both
        return checked(
            {**asdict(self.transcription), **(both if both.keys() & changes else {}), **changes}, Transcription
        )


class WyomingPing(Struct):
    text: str | None = None


class WyomingRequest(Struct):
    language: str | None = None
    transcript_names: list[str] | None = None
    transcript_terms: list[str] | None = None


class WyomingAudio(Struct):
    rate: int
    width: Literal[1, 2, 3, 4]  # bytes; one is unsigned, as in a WAV file
    channels: int

    @property
    def raw(self) -> RawFormat:
        return RawFormat("PCM_U8" if self.width == 1 else f"PCM_{8 * self.width}", self.rate, self.channels)
