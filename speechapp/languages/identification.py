"""Which language a text is in, for models that do not say."""

from collections.abc import Collection, Sequence

from speechapp.languages.codes import ENGLISH, EUROPEAN

# Common in English, and words of none of the others.
ENGLISH_ONLY = frozenset(
    "the and that with you this have what they it not your but like know been were would there about which when from "  # noqa: SIM905
    "think going really because some how does did could should their these those our his she him them then than who "
    "why where yeah yes well right very much any can don't it's i'm that's i've you're didn't thank thanks please "
    "good something just into out".split()
)
ENGLISH_SHARE = 0.08  # of the words. English has a third, and a quoted title in another language less than this
ENOUGH_CHARACTERS = 5000


def is_plainly_english(words: Sequence[str]) -> bool:
    return sum(word.lower().strip(".,?!") in ENGLISH_ONLY for word in words) > ENGLISH_SHARE * len(words)


def identify(text: str, among: Collection[str] = EUROPEAN) -> str:
    """The language of most of a text. One with no words counts as English."""
    if len(among) == 1:
        return next(iter(among))
    words = text.split()
    words = words[:: 1 + len(text) // ENOUGH_CHARACTERS]
    # The identifier takes most of a second to load, and is lost in short English such as "Okay. Yeah."
    if not any(map(str.isalpha, text)) or is_plainly_english(words):
        return ENGLISH
    import py3langid

    scores = {code: score for code, score in py3langid.rank(" ".join(words).lower()) if code in among}
    return max(scores, key=lambda code: (scores[code], code == ENGLISH))
