"""List the ordinary words of English: those that a dictionary and our texts both write in lower case.

python -m training.lexicon.ordinary_words DATA /usr/share/dict/american-english speechapp/languages/english_words.txt
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from training.lexicon.build import read_texts

MIN_SHARE = 0.1  # of its uses inside a sentence; below this, the lower case is a rare sense of a name, as with "john"
TWO_LETTERS = "a ah am an as at be by do go he hi i if in is it me my no of oh ok on or so to up us we"  # not "de"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "word_list", "output"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()

    listed = re.findall(r"^[a-z]{3,}$", args.word_list.read_text(encoding="utf-8"), re.MULTILINE)
    counts = Counter(re.findall(r"(?<=[a-z,] )[A-Za-z]+", "\n".join(read_texts(args.data).values())))
    words = [word for word in listed if counts[word] > max(1, MIN_SHARE * (counts[word] + counts[word.capitalize()]))]
    args.output.write_text("\n".join(sorted(words + TWO_LETTERS.split())) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
