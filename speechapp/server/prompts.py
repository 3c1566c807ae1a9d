"""Turns a Whisper-style prompt into ordinary hints. It may be a glossary, a description or earlier text."""

import itertools
import re
from collections.abc import Iterator

from speechapp.languages.codes import ENGLISH
from speechapp.languages.rules import is_english_word, is_filler, rules_of

LONGEST_TERM = 4  # words in an item of a glossary

_WORD = re.compile(r"\w(?:[\w'’.&+#-]*[\w+#])?")


def names_in(prompt: str) -> Iterator[str]:
    """Each item of a list such as "kubectl, nginx and Argo CD", and in prose each run of words with capitals."""
    # A heading such as "Glossary:" goes. A comma takes a title's place: a name follows it, and no sentence ends.
    prompt = re.sub(r"(?m)^\w+:\s", "", prompt)
    prompt = re.sub(r"\b(\w+)\.", lambda word: "," if word[1] in rules_of(ENGLISH).titles else word[0], prompt)
    for sentence in re.split(r"[.?!…:](?:\s|$)|\n", prompt):
        for place, clause in enumerate(re.split(r"[,;]|\band\b", sentence)):
            words = _WORD.findall(clause)
            runs = [words]
            if len(words) > LONGEST_TERM or any(word.islower() and _is_ordinary(word) for word in words):
                runs = [list(run) for is_name, run in itertools.groupby(words, _has_capital) if is_name]
                if place == 0 and runs[:1] == [words[:1]] and words[0].istitle():  # it only opens the sentence
                    del runs[0]
            names = (" ".join(run) for run in runs if len(run) > 1 or not all(map(_is_ordinary, run)))
            yield from (re.sub(r"['’]s$", "", name) for name in names)


def _has_capital(word: str) -> bool:
    return word != word.lower() and re.split("['’]", word)[0] != "I"


def _is_ordinary(word: str) -> bool:
    is_acronym = word.isupper() and len(word) > 1 and word != "OK"  # "IT", "WHO"
    is_sound = is_filler(word.lower()) or word.lower() in ("hmm", "mhm")
    return not is_acronym and (is_english_word(word) or is_sound)
