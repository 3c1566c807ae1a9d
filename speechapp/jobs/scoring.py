"""Word error rate, and how well capitals and punctuation match. Needs the `eval` extra."""

import re
from collections.abc import Callable, Iterator, Sequence

from speechapp.errors import SpeechappError
from speechapp.languages.codes import ENGLISH, short_code

try:
    import jiwer
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer
except ImportError as error:
    raise SpeechappError('scoring needs the eval extra: pip install "speechapp[eval]"') from error

_WORD_AND_MARKS = re.compile(r"\w+(?:['’]\w+)*\W*")
_ARABIC_VOWEL_MARKS = re.compile("[\u064b-\u0652]")
_SCORED_BY_CHARACTER = ("ja", "yue", "zh")
_STYLES = {  # each is asked of a word with the marks that follow it
    "capital_f1": lambda token: token[0].isupper(),
    "comma_f1": lambda token: _has(token, ",;:") and not _has(token, ".?!"),
    "end_f1": lambda token: _has(token, ".?!"),
}


def score(references: Sequence[str], hypotheses: Sequence[str], english: bool = True) -> dict[str, float]:
    """Percentages over all the texts together.

    References with no words give only `invented_words`. References in capitals have no styling, so give no F1.
    """
    if not any(references):
        return {"invented_words": len(" ".join(hypotheses).split())}
    figures = _word_errors(references, hypotheses, _english_normaliser() if english else _plain_normaliser())
    if not references[0].isupper():
        pairs = [pair for texts in zip(references, hypotheses, strict=True) for pair in _matching_words(*texts)]
        for name, has_style in _STYLES.items():
            figures[name] = _f1([(has_style(wanted), has_style(given)) for wanted, given in pairs])
    return figures


def wer_by_language(references: Sequence[str], hypotheses: Sequence[str], languages: Sequence[str]) -> dict[str, float]:
    """The word error rate of each language and of "all", with one normaliser for them all so that they compare."""
    rates, plain = {}, _plain_normaliser()
    references, hypotheses = (
        [_in_units(plain(text), language) for text, language in zip(side, languages, strict=True)]
        for side in (references, hypotheses)
    )
    for name in sorted({*languages, "all"}):
        rows = [row for row, language in enumerate(languages) if name in (language, "all")]
        texts = [references[row] for row in rows], [hypotheses[row] for row in rows]
        rates[name] = _word_errors(*texts, str)["wer"]
    return rates


def error_rate(references: Sequence[str], hypotheses: Sequence[str], language: str) -> float:
    if language == ENGLISH:
        return _word_errors(references, hypotheses, _english_normaliser())["wer"]
    return wer_by_language(references, hypotheses, [language] * len(references))["all"]


def _in_units(text: str, language: str) -> str:
    """In a script with no spaces, each character counts as a word."""
    return " ".join("".join(text.split())) if short_code(language) in _SCORED_BY_CHARACTER else text


def _word_errors(
    references: Sequence[str], hypotheses: Sequence[str], normalise: Callable[[str], str]
) -> dict[str, float]:
    errors = jiwer.process_words([normalise(text) for text in references], [normalise(text) for text in hypotheses])
    return {"wer": round(100 * errors.wer, 2), "words": sum(map(len, errors.references))}


def _english_normaliser() -> Callable[[str], str]:
    """Whisper's, with two spellings that it lacks: "uhm" is a filler like "um", and "OK" is "okay"."""
    whisper = EnglishTextNormalizer()

    def normalise(text: str) -> str:
        without_fillers = whisper(re.sub(r"\buhm\b", "um", text, flags=re.IGNORECASE))
        return re.sub(r"\bok\b", "okay", without_fillers)

    return normalise


def _plain_normaliser() -> Callable[[str], str]:
    """Whisper's for other languages: no capitals or marks. The dots of ё and İ and Arabic's vowels are optional."""
    whisper = BasicTextNormalizer()
    return lambda text: whisper(_ARABIC_VOWEL_MARKS.sub("", text.replace("ё", "е").replace("İ", "i")))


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
