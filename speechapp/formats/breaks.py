"""Where a reader expects a break: what paragraphs and subtitles both go by."""

import re

_CLOSERS = r"""["'”’)\]]*\s*$"""
_SENTENCE_END = re.compile(r"[.?!…]" + _CLOSERS)
_CLAUSE_END = re.compile(r"[,;:—–]" + _CLOSERS)
_TITLE = re.compile(r"\b(Mr|Mrs|Ms|Dr|Prof|St)\.$")
_OPENERS = "and|as|at|because|but|by|for|from|if|in|of|on|or|that|to|when|where|which|while|who|with"
_OPENS_PHRASE = re.compile(_OPENERS, re.IGNORECASE)
_LEANS_FORWARD = re.compile(f"a|an|the|i|my|your|his|its|our|their|{_OPENERS}", re.IGNORECASE)


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text)) and not _TITLE.search(text)


def break_cost(word: str, following: str) -> float:
    """How much it jars to break between two words. The end of a sentence is a gain."""
    if ends_sentence(word):
        return -1.5
    if _CLAUSE_END.search(word):
        return 1.0
    if _LEANS_FORWARD.fullmatch(word) or _TITLE.search(word):
        return 7.0
    return 3.5 if _OPENS_PHRASE.fullmatch(following) else 4.5


def milliseconds(seconds: float) -> int:
    """Every format rounds its times here, so that one made from saved JSON equals one made directly."""
    return round(seconds * 1000)
