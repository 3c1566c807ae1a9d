"""Which language a text is in, for models that do not say."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from speechapp.languages.codes import CODES, ENGLISH, EUROPEAN
from speechapp.languages.rules import is_english_word
from speechapp.transcript import Segment

# Common in English, and words of none of the other European languages.
ENGLISH_ONLY = frozenset(
    "the and that with you this have what they it not your but like know been were would there about which when from "  # noqa: SIM905
    "think going really because some how does did could should their these those our his she him them then than who "
    "why where yeah yes well right very much any can don't it's i'm that's i've you're didn't thank thanks please "
    "good something just into out".split()
)
MURMUR = re.compile(r"(?i)u+h+m*|u+m+|erm*|m+h*m+|h+m+|huh")  # of no language
MIN_ENGLISH_SHARE = 0.2  # of the words are those. English has a third, and a quoted title in another language less
MIN_KNOWN_SHARE = 0.75  # of the words are in English's dictionary, which is enough where English is expected
MAX_REPLY_WORDS = 2  # a reply this short, such as "Okay.", says little of its language
# By how many nats the identifier must prefer another language to that of the speech around. It takes the second to
# overrule the user's choice, or to switch for a reply.
SWITCH_MARGIN, OVERRULE_MARGIN = 6.0, 15.0
ENOUGH_CHARACTERS = 5000


def identify(text: str, among: Collection[str] = CODES) -> str:
    """The language of most of a text. One too short to tell counts as English."""
    return identify_in_context(text, among, None, None) or ENGLISH


def identify_in_context(text: str, among: Collection[str], around: str | None, chosen: str | None) -> str | None:
    """A text too short to tell has the language of the speech `around` it, or else the user's choice, or none."""
    if len(among) == 1:
        return next(iter(among))
    sample = " ".join(text.split()[:: 1 + len(text) // ENOUGH_CHARACTERS])[: 2 * ENOUGH_CHARACTERS]
    words = [word for word in re.findall(r"[^\W\d_]+(?:['’][^\W\d_]+)?", sample) if not MURMUR.fullmatch(word)]
    english = sum(map(is_english_word, words))
    names = sum(word.isascii() and word[0].isupper() and not is_english_word(word) for word in words[1:])
    is_reply = len(words) <= MAX_REPLY_WORDS
    if is_reply and english + names == len(words):
        return around or chosen
    # The identifier takes a second to load, which plain English is spared.
    telling = sum(word.lower() in ENGLISH_ONLY for word in words)
    goes_on = (around or chosen) in (None, ENGLISH) and english + names * bool(telling) >= MIN_KNOWN_SHARE * len(words)
    if ENGLISH in among and (goes_on or telling > MIN_ENGLISH_SHARE * len(words)):
        return ENGLISH
    import py3langid

    margins = {
        around or chosen or ENGLISH: OVERRULE_MARGIN if is_reply and around else SWITCH_MARGIN,
        chosen: OVERRULE_MARGIN,
    }
    scores = {code: score + margins.get(code, 0) for code, score in py3langid.rank(sample.lower()) if code in among}
    return max(scores, key=scores.__getitem__, default=around or chosen)


def main_language(segments: Iterable[Segment], chosen: str | None = None) -> str:
    """The language that most of the text is labelled with, which need not be the one that the user chose."""
    sizes: Counter[str | None] = Counter()
    unlabelled = []
    for segment in segments:
        if segment.language:
            sizes[segment.language] += len(segment.text.encode())  # bytes, since a Chinese character says more
        else:
            unlabelled.append(segment.text)
    found = sizes.most_common(1)[0][0] if sizes else identify_in_context(" ".join(unlabelled), EUROPEAN, None, chosen)
    return found or ENGLISH
