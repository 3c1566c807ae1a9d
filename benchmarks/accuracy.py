"""The tables of docs/accuracy.md: the models, their options, faster-whisper, and hints.

python -m benchmarks.accuracy SPEECH WORK [models] [options] [peers] [hints]
"""

import argparse
import lzma
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.sets import Bench, System, print_row
from speechapp.jobs.scoring import score, wer_by_language

ENGLISH_SETS = ("talk", "calls", "meeting", "crowd", "read", "long")


def table(bench: Bench, systems: Mapping[str, System]) -> None:
    columns = [
        *(f"`{name}`" for name in (*ENGLISH_SETS, "languages")),
        "F1 capitals, commas, ends",
        "Words for `noise`",
    ]
    print_row("", *columns, heading=True)
    for label, system in systems.items():
        results = {name: score(bench.references(name), bench.texts(label, system, name)) for name in ENGLISH_SETS}
        abroad: float | str = ""
        if label.startswith(("auto", "parakeet")):
            texts, languages = bench.texts(label, system, "languages"), [r["language"] for r in bench.rows("languages")]
            abroad = wer_by_language(bench.references("languages"), texts, languages)["all"]
        styling = ", ".join(str(results["long"][f"{mark}_f1"]) for mark in ("capital", "comma", "end"))
        invented = score(bench.references("noise"), bench.texts(label, system, "noise"))["invented_words"]
        print_row(label, *(results[name]["wer"] for name in ENGLISH_SETS), abroad, styling, invented)


def models(bench: Bench) -> None:
    systems = {"auto": bench.ours("auto"), "auto --context short": bench.ours("auto", context="short")}
    table(bench, systems | {model: bench.ours(model) for model in ("large", "base")})


def options(bench: Bench) -> None:
    systems = {f"{model} --no-gate": bench.ours(model, gate=False) for model in ("parakeet", "large")}
    table(bench, systems | {"large --greedy": bench.ours("large", greedy=True)})


def peers(bench: Bench) -> None:
    table(bench, {f"faster-whisper {size}": bench.whisper(size) for size in ("base", "small")})


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def choose_hints(speech: Path, references: Sequence[str]) -> tuple[list[str], list[str]]:
    """Rare words: those of the references, of five letters or more, that the training texts have at most twice.
    Unrelated ones: 100 names that the training texts have three to ten times, and the references never.
    """
    texts = [lzma.decompress(path.read_bytes()).decode() for path in sorted((speech / "train/text").glob("*.xz"))]
    written = Counter(word for text in texts for word in words_of(text))
    counts: Counter[str] = Counter()
    for word, count in written.items():
        counts[word.lower()] += count
    spoken = {word.lower(): word.capitalize() if word.isupper() else word for word in words_of(" ".join(references))}
    names = [
        w for w, n in written.items() if w.istitle() and 3 <= n == counts[w.lower()] <= 10 and w.lower() not in spoken
    ]
    rare = [word for lower, word in spoken.items() if counts[lower] <= 2 and len(word) >= 5]
    return rare, np.random.default_rng(0).choice(names, 100, replace=False).tolist()


def recovered(rare: Sequence[str], references: Sequence[str], texts: Sequence[str]) -> str:
    wanted, found, said = {word.lower() for word in rare}, 0, 0
    for pair in zip(references, texts, strict=True):
        spoken, written = (Counter(word for word in words_of(text.lower()) if word in wanted) for text in pair)
        found, said = found + (spoken & written).total(), said + spoken.total()
    return f"{found} of {said}"


def hints(bench: Bench) -> None:
    columns = ("Rare words right", "with them as hints", "WER", "with them as hints", "with 100 unrelated hints")
    print_row("`crowd`", *columns, heading=True)
    references = bench.references("crowd")
    rare, unrelated = choose_hints(bench.speech, references)
    for model in ("parakeet", "large"):
        lists = {model: [], f"{model} with rare hints": rare, f"{model} with unrelated hints": unrelated}
        runs = [bench.texts(label, bench.ours(model, hints=phrases), "crowd") for label, phrases in lists.items()]
        found = (recovered(rare, references, texts) for texts in runs[:2])
        print_row(model, *found, *(score(references, texts)["wer"] for texts in runs))


def main() -> None:
    tables = {table.__name__: table for table in (models, options, peers, hints)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tables", nargs="*", help="any of: " + ", ".join(tables))
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    bench = Bench(arguments.speech, arguments.work, arguments.threads)
    for name in arguments.tables or tables:
        tables[name](bench)
        print()


if __name__ == "__main__":
    main()
