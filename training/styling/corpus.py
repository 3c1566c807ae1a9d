"""Written text as passages of spoken words, each with the capitals and the mark that it should get."""

import calendar
import lzma
import random
import re
import string
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from speechapp.text.words import SENTENCE_ENDS
from training.styling.spelling_out import cardinal, spell_out

WORD = re.compile(r"([^\W\d_]+(?:'[^\W\d_]+)*)([\W\d_]*)")
FILLERS = re.compile(r"\b(?:[Uu][mh]|[Mm]m(?:-hmm)?|[Hh]mm)\b[,.]? ?")
# The addresses give these a capital wherever they stand, which no one would want in a letter.
CEREMONIAL = re.compile(r"(?<=[a-z] )(Nation|Government|Federal|State|Member|Administration|Budget)(?='s\b|s?\b)")
NAMES = "Sarah David Maria James Priya Tom Anna Mark Chen Emily Omar Lucy Ben Grace Carlos Kate Ahmed Jack Mike Lisa"
PLACES = "London,Paris,New York,Berlin,Tokyo,Chicago,San Francisco,Sydney,Toronto,Mumbai,Spain,China,Boston,Turkey"
PASSAGE_WORDS = (6, 60)  # a stream shows the punctuator up to 20 old words, a few waiting ones and a window's worth


class Labelled(NamedTuple):
    text: str  # with its capitals
    mark: str


class Passage(NamedTuple):
    words: list[Labelled]
    mark_before: str


Sentence = list[Labelled]


def read_passages(data: Path, rng: random.Random) -> list[Passage]:
    """All of the text in `data/text`, shuffled. Short modern sentences count twice: alone, and run together."""

    def lines(name: str) -> list[str]:
        with lzma.open(data / "text" / f"{name}.txt.xz", "rt", encoding="utf-8") as file:
            return file.read().splitlines()

    books = (s for s in _sentences(lines("books")) if not any(w.text.isupper() and len(w.text) > 1 for w in s))
    addresses = _sentences(CEREMONIAL.sub(lambda match: match[0].lower(), line) for line in lines("addresses"))
    meetings = _sentences(_without_most_fillers(line, rng) for line in lines("meetings"))
    whole_meetings = (s for s in meetings if not any(len(w.text) == 1 and w.text in "bcdefghilmnoprstuwy" for w in s))
    short = list(_sentences([*lines("sentences"), *_everyday(rng, 6000)]))
    rng.shuffle(short)

    passages = [Passage(sentence, ".") for sentence in short if len(sentence) <= PASSAGE_WORDS[1]]
    for source in (books, addresses, whole_meetings, short):
        passages += _cut([word for sentence in source for word in _as_letters(sentence, rng)], rng)
    rng.shuffle(passages)
    return passages


def label(text: str) -> list[Labelled]:
    """Semicolons, colons, dashes and brackets become commas. Quotes and hyphens go."""
    found = WORD.findall(text.replace("’", "'"))
    words = []
    for i, (word, after) in enumerate(found):
        goes_on = i + 1 < len(found) and found[i + 1][0][0].islower()
        if "?" in after:
            mark = "?"
        elif "!" in after:
            mark = "," if goes_on else "!"
        elif "." in after and not goes_on and "," not in after:
            mark = "."
        else:
            mark = "," if re.search(r"[,;:—–()]|--| - |\.\.", after) else ""
        words.append(Labelled(word, mark))
    return words


def mishear(text: str, rng: random.Random) -> str:
    """The word with one letter wrong, added or missing."""
    at = rng.randrange(len(text))
    letter = rng.choice(rng.choice(["aeiou", "etaoinshrdl", string.ascii_lowercase]))
    wrong = text[:at] + rng.choice([letter, letter + text[at], ""]) + text[at + 1 :]
    return (wrong.capitalize() if text[0].isupper() else wrong).strip("'") or text


def _sentences(lines: Iterable[str]) -> Iterator[Sentence]:
    """Only whole sentences: headings and broken-off turns are left out."""
    for line in lines:
        sentence: Sentence = []
        whole = True
        for word in label(spell_out(re.sub(r"\[.*?\]|\((?i:applause|laughter).*?\)", " ", line))):
            if not sentence:
                word = word._replace(text=word.text[0].upper() + word.text[1:])
                whole = whole and not line[0].islower()
            sentence.append(word)
            if word.mark in SENTENCE_ENDS:
                if whole and sum(word.text.isupper() for word in sentence) <= max(1, len(sentence) // 2):
                    yield sentence
                sentence, whole = [], True


def _without_most_fillers(line: str, rng: random.Random) -> str:
    """The encoder learned from audiobooks, and seldom writes them."""
    if rng.random() < 0.2:
        return line
    cleaned = FILLERS.sub("", line)
    return cleaned[:1].upper() + cleaned[1:] if line[:1].isupper() else cleaned


def _as_letters(sentence: Sentence, rng: random.Random) -> Iterator[Labelled]:
    """The encoder hears "BBC" as one word or as three."""
    for word in sentence:
        if word.text.isupper() and word.text.isalpha() and 2 <= len(word.text) <= 4 and rng.random() < 0.5:
            yield from (Labelled(letter, "") for letter in word.text[:-1])
            word = Labelled(word.text[-1], word.mark)
        yield word


def _cut(words: list[Labelled], rng: random.Random) -> Iterator[Passage]:
    """Many passages start with a sentence, as a stream does. The rest start anywhere, as its later context does."""
    start = 0
    while start < len(words):
        stop = start + rng.randint(*PASSAGE_WORDS)
        yield Passage(words[start:stop], words[start - 1].mark)
        starts = [i + 1 for i in range((start + stop) // 2, min(stop, len(words))) if words[i].mark in SENTENCE_ENDS]
        start = starts[-1] if starts and rng.random() < 0.5 else stop


def _everyday(rng: random.Random, count: int) -> Iterator[str]:
    """Dates, prices and greetings, which the corpus lacks, from model-written templates."""
    slots = {
        "name": lambda: rng.choice(NAMES.split()),
        "place": lambda: rng.choice(PLACES.split(",")),
        "day": lambda: calendar.day_name[rng.randrange(7)],
        "month": lambda: calendar.month_name[rng.randint(1, 12)],
        "date": lambda: f"{calendar.month_name[rng.choice([3, 5, *range(1, 13)])]} {rng.randint(1, 31)}",
        "year": lambda: str(rng.randint(1900, 2035)),
        "time": lambda: f"{rng.randint(1, 12)}{rng.choice([':15', ':30', ':45', ':00', ' a.m.', ' p.m.'])}",
        "small": lambda: str(rng.randint(2, 99)),
        "count": lambda: f"{round(10 ** rng.uniform(1, 5)):,}",
        "percent": lambda: f"{rng.randint(1, 60)}{rng.choice(['', f'.{rng.randint(1, 9)}'])}%",
        "price": lambda: f"${rng.randint(2, 300)}{rng.choice(['', f'.{rng.randint(10, 99)}'])}",
        "digits": lambda: " ".join(cardinal(rng.randrange(10)) for _ in range(rng.randint(3, 8))).replace("zero", "oh"),
    }
    templates = Path(__file__).with_name("everyday.txt").read_text(encoding="utf-8").splitlines()
    for template in rng.choices(templates, k=count):
        yield re.sub(r"\{(\w+)\}", lambda match: slots[match[1]](), template)
