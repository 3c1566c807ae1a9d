"""Reads a Whisper checkpoint's tokens, from a fast tokenizer's one file or a slow tokenizer's two."""

import re
from pathlib import Path
from typing import Any

from speechapp.engine import CheckpointError
from speechapp.engine.checkpoint import read_json
from speechapp.engine.whisper.network import Tokens

ENGLISH_ONLY_VOCABULARY = 51_864  # tokens; the multilingual ones have more

# Byte-level BPE writes a printable byte as itself, and the others, in order, as the characters from U+0100 on.
PRINTABLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
AS_BYTES = {256 + index: byte for index, byte in enumerate(sorted(set(range(256)) - set(PRINTABLE)))}


def read_ids(folder: Path) -> dict[str, int]:
    if (folder / "tokenizer.json").exists() or not (folder / "vocab.json").exists():
        tokenizer = read_json(folder / "tokenizer.json")
        added = {token["content"]: token["id"] for token in tokenizer.get("added_tokens", ())}
        return dict(tokenizer.get("model", {}).get("vocab", {})) | added
    return read_json(folder / "vocab.json") | read_json(folder / "added_tokens.json")


def read_tokens(folder: Path, settings: dict[str, Any]) -> Tokens:
    """`settings` are those of config.json, under those of generation_config.json."""
    ids = read_ids(folder)

    def special(name: str) -> int:
        if ids.get(f"<|{name}|>", settings["vocab_size"]) >= settings["vocab_size"]:
            raise CheckpointError(f"its tokenizer has no <|{name}|> among the model's tokens")
        return ids[f"<|{name}|>"]

    end, texts = special("endoftext"), {token: text for text, token in ids.items()}
    languages = {found[1]: token for text, token in ids.items() if (found := re.fullmatch(r"<\|([a-z]{2,3})\|>", text))}
    multilingual = settings.get("is_multilingual", settings["vocab_size"] != ENGLISH_ONLY_VOCABULARY)
    return Tokens(
        tuple(texts.get(token, "").translate(AS_BYTES).encode("latin-1", "ignore") for token in range(end)),
        end=end,
        start=special("startoftranscript"),
        previous=special("startofprev"),
        transcribe=special("transcribe"),
        translate=special("translate"),
        no_timestamps=special("notimestamps"),
        languages=languages if multilingual else {},
        suppressed=tuple(token for token in settings.get("suppress_tokens") or () if 0 <= token < end),
        suppressed_at_start=tuple(token for token in settings.get("begin_suppress_tokens") or () if 0 <= token < end),
    )
