"""Language codes, and the script that each language is written in."""

import re

from speechapp.errors import InvalidInputError

ENGLISH = "en"
EUROPEAN = tuple("bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split())  # noqa: SIM905
CODES = tuple(  # of every language that some model knows, as Whisper spells them
    "af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id "  # noqa: SIM905
    "is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd "
    "si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh".split()
)
_NAMES = (  # of CODES, in their order
    "afrikaans amharic arabic assamese azerbaijani bashkir belarusian bulgarian bengali tibetan breton bosnian "
    "catalan czech welsh danish german greek english spanish estonian basque persian finnish faroese french "
    "galician gujarati hausa hawaiian hebrew hindi croatian haitian_creole hungarian armenian indonesian "
    "icelandic italian japanese javanese georgian kazakh khmer kannada korean latin luxembourgish lingala lao "
    "lithuanian latvian malagasy maori macedonian malayalam mongolian marathi malay maltese myanmar nepali dutch "
    "nynorsk norwegian occitan punjabi polish pashto portuguese romanian russian sanskrit sindhi sinhala slovak "
    "slovenian shona somali albanian serbian sundanese swedish swahili tamil telugu tajik thai turkmen tagalog "
    "turkish tatar ukrainian urdu uzbek vietnamese yiddish yoruba cantonese chinese "
)
NAMES = {name.replace("_", " "): code for name, code in zip(_NAMES.split(), CODES, strict=True)}
ALIASES = {"english": ENGLISH, "fil": "tl", "jv": "jw", "nb": "no"}
SCRIPTS = {"bg": "CYRILLIC", "ru": "CYRILLIC", "uk": "CYRILLIC", "el": "GREEK"}  # the rest of EUROPEAN are LATIN


def short_code(code: str) -> str:
    """Without its region, and in lower case: "DE" and "de-AT" are "de"."""
    short = re.split("[-_]", code.strip().lower())[0]
    return ALIASES.get(short, short)


def code_of(name: str) -> str:
    """The short code for a code or for an English name, as checkpoints and their cards have either."""
    return NAMES.get(name.lower()) or short_code(name)


def is_traditional_chinese(code: str | None) -> bool:
    """zh-Hant, and the regions that write it."""
    parts = set(re.split("[-_]", str(code).strip().lower()))
    return "zh" in parts and "hans" not in parts and not parts.isdisjoint({"hant", "tw", "hk", "mo"})


def checked_language(code: str | None) -> str | None:
    """The short code of a code or an English name, if any model knows it. Each model refuses those that it lacks."""
    if code is not None and code_of(str(code)) not in CODES:
        cure = f"leave it out to have it detected, or choose from {', '.join(CODES)}"
        raise InvalidInputError(f"language {code!r} is not supported; {cure}")
    return code and code_of(str(code))


def script_of(language: str) -> str:
    """For one of EUROPEAN, as Unicode's names of its letters begin."""
    return SCRIPTS.get(language, "LATIN")
