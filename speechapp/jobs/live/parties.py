"""What each of several devices is called in the text, and which of them the others may overhear."""

from collections.abc import Sequence

from speechapp.audio.sources import AudioSource
from speechapp.errors import SpeechappError
from speechapp.formats.runs import Party

ME, THEM = "Me", "Them"
MOST_PARTIES = 8  # kept audio has a channel for each, and FLAC has no more


def name_parties(sources: Sequence[AudioSource]) -> tuple[Party, ...]:
    """`Me` is the default input or, beside `system`, the only microphone. Any other device goes by its name."""
    if len(sources) == 1:
        return (Party(),)
    if len(sources) > MOST_PARTIES:
        raise SpeechappError(f"{len(sources)} devices are more than the limit of {MOST_PARTIES}")
    roles = [source.role for source in sources]
    mine = "microphone" if sorted(roles) == ["microphone", "system"] else "default"
    playback = "system" if "system" in roles else "loopback"
    parties: list[Party] = []
    for source in sources:
        name = label = {mine: ME, "system": THEM}.get(source.role, source.name)
        for number in range(2, len(sources) + 1):  # two microphones of one make have one name
            if any(party.label == label for party in parties):
                label = f"{name} ({number})"
        parties.append(Party(label, source.role == playback))
    return tuple(parties)
