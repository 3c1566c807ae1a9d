"""A cue's text with its tags and line breaks. One form serves all formats: VTT's, with ASS's tags in braces too."""

import html
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from speechapp.spacing import joined, split_words
from speechapp.times import timestamp

# Anything else in angle brackets, such as <inaudible>, is text.
_ANGLED = r"</?(?:[ibuscv]|font|lang|ruby|rt)(?:[ .][^<>\n]*)?(?<!--)>"
_WORD_TIME = re.compile(r"<(?:(\d{1,5}):)?(\d\d):(\d\d\.\d{3})>")
_DRAWING = r"\{[^{}]*\\p[1-9][^{}]*\}[^{}]*"  # ASS's: what follows the tag is a path, and not text
_TAGS = re.compile(rf"({_ANGLED}|<[\d:]+\.\d{{3}}>|{_DRAWING}|\{{[^{{}}]*\}})", re.IGNORECASE)
_TAGS_IN_SRT = re.compile(rf"({_ANGLED}|\{{\\[^{{}}<>\n]*\}})", re.IGNORECASE)
_TAGS_IN_ASS = re.compile(rf"((?<!\\)(?:{_DRAWING}|\{{[^{{}}]*\}}))")
_SRT_TAG = re.compile(r"</?([ibus]|font)\b|\{\\", re.IGNORECASE)
_VTT_TAG = re.compile(r"</?([ibuc]|lang|ruby|rt)\b|<\d", re.IGNORECASE)
_RUBY_TEXT = re.compile(r"<rt\b[^>]*>[^<]*(</rt>)?")  # how to say the characters below it

# SRT has no escapes. An invisible word joiner, put in these places, keeps players from seeing a tag or a timing line.
_JOINER = "\u2060"
_LOOKS_LIKE_MARKUP = re.compile(r"(?<=<)(?=[/a-zA-Z])|(?<=\{)(?=\\|\w:)|(?<=--)(?=>)")
_RIGHT_TO_LEFT_MARK = "\u200f"
_SOFT_BREAK = "&#32;"  # ASS's \n, which most players show as a space
_ESCAPED_BRACE = r"\{{}"  # libass shows the brace. Players that know no escapes hide no more than the empty tag


def escape(text: str) -> str:
    return from_vtt(html.escape(text, quote=False))


def plain_text(markup: str) -> str:
    return html.unescape(_TAGS.sub("", _RUBY_TEXT.sub("", markup))).replace(_RIGHT_TO_LEFT_MARK, "")


def running_text(markup: str) -> str:
    """The words alone, on one line."""
    return joined(" ".join(words) for line in plain_text(markup).split("\n") if (words := line.split()))


def has_tags(markup: str) -> bool:
    return bool(_TAGS.search(markup))


def outer_tags(markup: str) -> tuple[str, str]:
    """The tags before and after the text, if it has none within it. Otherwise only ASS's, which need no closing."""
    pieces = _TAGS.split(_WORD_TIME.sub("", markup))
    texts = [at for at in range(0, len(pieces), 2) if pieces[at].strip()] or [0]
    if len(texts) > 1:
        return "".join(tag for tag in pieces[1 : texts[0] : 2] if tag.startswith("{")), ""
    return "".join(pieces[: texts[0]]), "".join(pieces[texts[0] + 1 :])


def has_word_times(markup: str) -> bool:
    return bool(_WORD_TIME.search(markup))


def word_times(markup: str) -> Iterator[tuple[int, float]]:
    """For each of VTT's times within a cue: how many characters other than spaces come before it, and its seconds."""
    for time in _WORD_TIME.finditer(markup):
        yield len("".join(plain_text(markup[: time.start()]).split())), _seconds(time)


def with_word_times(markup: str, new_time: Callable[[float], float]) -> str:
    return _WORD_TIME.sub(lambda time: f"<{timestamp(round(1000 * new_time(_seconds(time))))}>", markup)


def _seconds(time: re.Match[str]) -> float:
    return 3600 * int(time[1] or 0) + 60 * int(time[2]) + float(time[3])


def from_srt(text: str) -> str:
    return _without_blank_lines(_rewritten(text, lambda piece: escape(piece.replace(_JOINER, "")), str, _TAGS_IN_SRT))


def from_vtt(text: str) -> str:
    return text.replace("{", "&#123;")  # which starts a tag in the other formats alone


def from_ass(text: str) -> str:
    def unescaped(piece: str) -> str:
        piece = escape(re.sub(r"\\([{}])", r"\1", piece))
        return piece.replace(r"\N", "\n").replace(r"\n", _SOFT_BREAK).replace(r"\h", "\u00a0").replace(_JOINER, "")

    return _rewritten(text.replace(_ESCAPED_BRACE, r"\{"), unescaped, str, _TAGS_IN_ASS)


def to_srt(markup: str) -> str:
    text = _rewritten(
        _RUBY_TEXT.sub("", markup),
        lambda piece: _LOOKS_LIKE_MARKUP.sub(_JOINER, html.unescape(piece)),
        lambda tag: re.sub(r"^(<\w)\.[^>]*", r"\1", tag) if _SRT_TAG.match(tag) else "",
    )
    return _with_direction(_without_blank_lines(text), markup)


def to_vtt(markup: str, start: float, end: float) -> str:
    """A time within the text is allowed only if it lies within the cue's."""
    text = _rewritten(
        _WORD_TIME.sub(lambda time: time[0] if start < _seconds(time) < end else "", markup),
        lambda piece: html.escape(html.unescape(piece), quote=False),
        lambda tag: re.sub(r"^</?\w+", lambda name: name[0].lower(), tag) if _VTT_TAG.match(tag) else "",
    )
    return _with_direction(_without_blank_lines(text), markup)


def to_ass(markup: str) -> str:
    def escaped(piece: str) -> str:
        piece = re.sub(r"\\(?=[Nnh{}]|$)", rf"\\{_JOINER}", html.unescape(piece.replace(_SOFT_BREAK, "\0")))
        piece = piece.replace("{", _ESCAPED_BRACE)
        return piece.replace("\n", r"\N").replace("\0", r"\n").replace("\u00a0", r"\h")

    return _rewritten(_RUBY_TEXT.sub("", markup), escaped, _as_override)


def _as_override(tag: str) -> str:
    if style := re.match(r"<(/?)([ibus])\b", tag.lower()):
        return rf"{{\{style[2]}{0 if style[1] else 1}}}"
    if colour := re.match(r"<font .*color=\W*([\da-f]{2})([\da-f]{2})([\da-f]{2})\b", tag.lower()):
        return rf"{{\c&H{(colour[3] + colour[2] + colour[1]).upper()}&}}"
    return tag if tag.startswith("{") else r"{\c}" if tag.lower() == "</font>" else ""


def without_overrides(markup: str, styles: str) -> str:
    """ASS's italics, bold and underlines in angle brackets, without its other tags. `styles` are on at first."""
    written, wanted, opened = "", set(styles), ""
    for text, tag in _texts_and_tags(markup):
        if text.strip() and set(opened) != wanted:
            opened = "".join(sorted(wanted))
            written += _closing(written) + "".join(f"<{style}>" for style in opened)
        written += text + ("" if tag.startswith("{") else tag)
        for name, value in re.findall(r"\\([ibu](?=\d)|r)(\d*)", tag):
            wanted = set(styles) if name == "r" else wanted | {name} if int(value) else wanted - {name}
    return written + _closing(written)


def _closing(written: str) -> str:
    still_open = re.findall("<([ibu])>", re.split("</[ibu]>", written)[-1])
    return "".join(f"</{style}>" for style in reversed(still_open))


def _rewritten(
    markup: str, text: Callable[[str], str], tag: Callable[[str], str], tags: re.Pattern[str] = _TAGS
) -> str:
    pieces = zip(tags.split(markup), itertools.cycle((text, tag)), strict=False)
    return "".join(rewrite(piece) for piece, rewrite in pieces)


def _without_blank_lines(text: str) -> str:
    """One would end the cue."""
    return "\n".join(line for line in text.splitlines() if line.strip())


def _with_direction(text: str, markup: str) -> str:
    """Players take a line's direction from its first letter, which in Arabic or Hebrew may be that of a Latin name."""
    if not is_right_to_left(plain_text(markup)) or _RIGHT_TO_LEFT_MARK in text:
        return text
    lines = text.split("\n")
    return "\n".join(line if all(_directions(plain_text(line))[:1]) else _RIGHT_TO_LEFT_MARK + line for line in lines)


def is_right_to_left(text: str) -> bool:
    """Whether half of its words or more are."""
    leftward = [] if text.isascii() else _directions(text)
    return 2 * sum(leftward) >= max(1, len(leftward))


def _directions(text: str) -> list[bool]:
    """For each word with letters, whether it is written from right to left."""
    firsts = (next(filter(str.isalpha, word), "") for word in text.split())
    return [unicodedata.bidirectional(letter) in ("R", "AL") for letter in firsts if letter]


def with_words(markup: str, text: str) -> str:
    """The markup with its words corrected to `text`. Tags and line breaks stay where they were."""
    text = " ".join(text.split())
    if text in (running_text(markup), " ".join(plain_text(markup).split())):
        return markup
    old, new = _marked_words(_RUBY_TEXT.sub("", markup)), split_words(f" {text}")
    keys = [plain_text(word).strip() for word in old], [word.strip() for word in new]
    written = ""
    for change, first, last, new_first, new_last in SequenceMatcher(None, *keys, autojunk=False).get_opcodes():
        gone, words = old[first:last], list(map(escape, new[new_first:new_last]))
        if change == "equal":
            written += "".join(map(_spaced_as, gone, words))
            continue
        tags = _TAGS.findall("".join(gone))
        for at, word in enumerate(gone[: len(words)]):
            words[at] = f"\n{words[at].lstrip()}" if "\n" in word else words[at]
        if not words:
            written += "".join(tags)
        else:
            opening = "".join(tag for tag in tags if not tag.startswith("</"))
            words[0] = words[0].removesuffix(bare := words[0].lstrip()) + opening + bare
            written += "".join(words) + "".join(tag for tag in tags if tag.startswith("</"))
        written += "\n" * ("\n" in "".join(gone[len(words) :]))
    written = re.sub(r"((?:<\w[^>]*>|\{[^}]*\})+)(\s+)", r"\2\1", written)  # a tag whose word went opens the next
    return "\n".join(" ".join(line.split()) for line in written.split("\n") if line.strip())


def _spaced_as(old: str, new: str) -> str:
    """The old word with its tags and any line break, but otherwise with the new one's space."""
    if "\n" in old or plain_text(old)[:1].isspace() == new.startswith(" "):
        return old
    return f" {old}" if new.startswith(" ") else old.lstrip()


def _marked_words(markup: str) -> list[str]:
    """The markup cut where its words begin. A tag goes with the word that it opens or closes."""
    words: list[str] = []
    space, opening = " ", ""  # which wait for the next word
    for text, tag in _texts_and_tags(markup):
        text = html.unescape(text)
        for piece in split_words(text.rstrip()):
            bare = piece.lstrip()
            space += piece.removesuffix(bare)
            if not words or len(split_words(plain_text(words[-1]) + space + bare)) > 1:
                words.append("")
            words[-1] += space + opening + escape(bare)
            space = opening = ""
        space += text[len(text.rstrip()) :]
        if tag.startswith("</") and words and not opening:
            words[-1] += tag
        else:
            opening += tag
    return [*words[:-1], "".join(words[-1:]) + opening]


def _texts_and_tags(markup: str) -> Iterator[tuple[str, str]]:
    pieces = _TAGS.split(markup)
    return zip(pieces[::2], [*pieces[1::2], ""], strict=True)
