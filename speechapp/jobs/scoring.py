"""Word error rate, and how well capitals and punctuation match. Needs the `eval` extra."""

import re
from collections.abc import Iterator, Sequence

from speechapp.errors import SpeechappError
from speechapp.jobs.manifest import read_manifest

try:
    import jiwer
    from whisper_normalizer.english import EnglishTextNormalizer
except ImportError as error:
    raise SpeechappError('scoring needs the eval extra: pip install "speechapp[eval]"') from error

__all__ = ["read_manifest", "score"]

_WORD_AND_MARKS = re.compile(r"\w+(?:['’]\w+)*\W*")
_STYLES = {  # each is asked of a word with the marks that follow it
    "capital_f1": lambda token: token[0].isupper(),
    "comma_f1": lambda token: _has(token, ",;:") and not _has(token, ".?!"),
    "end_f1": lambda token: _has(token, ".?!"),
}


def score(references: Sequence[str], hypotheses: Sequence[str]) -> dict[str, float]:
    """Percentages over all the texts together.

    References with no words give only `invented_words`. References in capitals have no styling, so give no F1.
    """
    if not any(references):
        return {"invented_words": len(" ".join(hypotheses).split())}
    normalise = EnglishTextNormalizer()
    errors = jiwer.process_words([normalise(text) for text in references], [normalise(text) for text in hypotheses])
    figures = {"wer": round(100 * errors.wer, 2), "words": sum(map(len, errors.references))}
    if not references[0].isupper():
        pairs = [pair for texts in zip(references, hypotheses, strict=True) for pair in _matching_words(*texts)]
        for name, has_style in _STYLES.items():
            figures[name] = _f1([(has_style(wanted), has_style(given)) for wanted, given in pairs])
    return figures


def _matching_words(reference: str, hypothesis: str) -> Iterator[tuple[str, str]]:
    """Styling is judged only on the words that were heard right."""
    wanted, given = _WORD_AND_MARKS.findall(reference), _WORD_AND_MARKS.findall(hypothesis)
    if wanted and given:
        (chunks,) = jiwer.process_words(_bare(wanted), _bare(given)).alignments
        for chunk in (chunk for chunk in chunks if chunk.type == "equal"):
            yield from zip(wanted[chunk.ref_start_idx : chunk.ref_end_idx], given[chunk.hyp_start_idx :], strict=False)


def _bare(tokens: list[str]) -> str:
    return " ".join(re.sub(r"\W+$", "", token).lower() for token in tokens)


def _has(token: str, marks: str) -> bool:
    return any(mark in token for mark in marks)


def _f1(pairs: list[tuple[bool, bool]]) -> float:
    agreed, marked = sum(wanted and given for wanted, given in pairs), sum(map(sum, pairs))
    return round(200 * agreed / marked, 1) if marked else 0.0
