"""Prints what a search finds, a line for each place."""

import itertools
import json
import sys
from collections.abc import Sequence
from contextlib import nullcontext

import click

from speechapp.cli.encoding import named_encoding
from speechapp.cli.terminal.console import print_text
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.formats.display import printable
from speechapp.jobs.library.listing import Item
from speechapp.jobs.library.search import Hit, Warn, search
from speechapp.jobs.live.saved_runs import SavedRun
from speechapp.progress import no_progress
from speechapp.times import clock


def print_hits(phrase: str, sources: Sequence[Item | SavedRun], speaker: str | None, as_json: bool, warn: Warn) -> bool:
    """Returns whether there were any."""
    run_names = {source.path: source.name for source in sources if isinstance(source, SavedRun)}
    with loading_progress() if sys.stderr.isatty() else nullcontext(no_progress) as progress:
        hits = search(phrase, sources, speaker, warn, progress, named_encoding())
        if (first := next(hits, None)) is None:
            return False
    for path, own in itertools.groupby(itertools.chain([first], hits), lambda hit: hit.path):
        if as_json:
            print_text("".join(map(_json_line, own)))
        else:
            lines = (_line(run_names.get(path, str(path)), hit) for hit in own)
            click.echo("".join(lines) if sys.stdout.isatty() else click.unstyle("".join(lines)).encode(), nl=False)
    return True


def _json_line(hit: Hit) -> str:
    fields = {"file": str(hit.path), "start": hit.start, "end": hit.end, "speaker": hit.speaker, "text": hit.text}
    return json.dumps(fields) + "\n"


def _line(name: str, hit: Hit) -> str:
    text, (start, end) = printable(hit.text), hit.span
    marked = text[:start] + click.style(text[start:end], bold=True, reverse=True) + text[end:]
    label = f"{printable(hit.speaker)}: " if hit.speaker else ""
    return f"{printable(name, escaped=True)}  {clock(hit.start)}  {label}{marked}\n"
