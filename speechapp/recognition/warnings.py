"""Says when a result is empty or looks wrong, with the likely cause and the cure. Every front end shows these."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from speechapp.audio.recordings import Recording
from speechapp.languages.codes import ENGLISH
from speechapp.recognition.options import DecodingOptions
from speechapp.transcript import Transcript

LOW_PROBABILITY = 0.8  # of a word: few fall below it, but most do in a language that the model does not know
SILENT_PEAK = 1e-4  # three steps of a 16-bit sample: dither, and no more
SHORTEST_WORD = 0.2  # seconds


def language_warning(
    probabilities: Sequence[float], spoken: str | None, options: DecodingOptions, languages: Sequence[str]
) -> str | None:
    """For words with these probabilities, in the language `spoken`, from a model that knows `languages`."""
    if options.language and spoken and spoken != options.language:
        return f"the speech seems to be in the language {spoken}, not {options.language} (leave out --language)"
    if options.translate:  # any word might have been put otherwise
        return None
    if spoken == "ur" and not options.language and "hi" in languages:
        return "it is written as Urdu, but Hindi sounds the same (choose with --language hi or --language ur)"
    if sum(probability < LOW_PROBABILITY for probability in probabilities) > len(probabilities) / 2:
        return f"most words are unsure; {language_cure(options, languages)}"
    return None


def language_cure(options: DecodingOptions, languages: Sequence[str]) -> str:
    if len(languages) == 1:
        speech = "English speech" if ENGLISH in languages else f"in the language {languages[0]}"
        return f"it may not be {speech} (--model auto knows many languages)"
    if options.language:
        return f"it may not be in the language {options.language} (leave out --language)"
    return "it may be in a language that the model knows poorly or not at all"


def file_warning(
    transcript: Transcript,
    recording: Recording,
    seconds: float,
    peak: float,
    options: DecodingOptions,
    languages: Sequence[str],
) -> str | None:
    """`seconds` and `peak` are those of all the audio that the model was given."""
    if transcript.words:
        probabilities = [word.probability for word in transcript.words]
        return language_warning(probabilities, transcript.language, options, languages) or _same_channels(transcript)
    channel = recording.channels[0] if len(recording.channels) == 1 else None
    part = "the audio" if channel is None else f"channel {channel + 1}"
    part = f"that part of {part}" if recording.start or recording.end else part
    if seconds < SHORTEST_WORD * len(recording.channels):
        cause = f"{part} is too short for a word"
    elif peak < SILENT_PEAK:
        cause = f"{part} is silent"
    else:
        cause = f"it may be noise or music, or {language_cure(options, languages)}"
        cause += "; --no-gate writes down any sound" * options.gate
    return "; ".join(["no words were found", cause, *_other_sound(recording)])


def _other_sound(recording: Recording) -> list[str]:
    if not isinstance(recording.source, Path):
        return []
    from speechapp.audio.files import probe

    info = probe(recording.source, recording.track, search=True)
    cures = [f"this was audio track {info.track} of {info.tracks}, and --track N picks another"] * (info.tracks > 1)
    if len(recording.channels) == 1 and info.channels > (2 if recording.channels[0] is None else 1):
        cures.append(f"--channel N picks one of its {info.channels} channels")
    return cures


def _same_channels(transcript: Transcript) -> str | None:
    texts = defaultdict(list)
    for segment in transcript.segments:
        texts[segment.speaker].append(segment.text)
    if len(texts) > 1 and len(set(map(tuple, texts.values()))) == 1:
        return "its channels have the same speech, so it is repeated; use --speakers auto, not --split-channels"
    return None
