"""`speechapp evaluate`"""

import json
from pathlib import Path
from typing import Any

import click

from speechapp.cli.encoding import named_encoding
from speechapp.cli.options import decoding_options, model_options
from speechapp.cli.terminal.console import print_text
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions

LABELS = {
    "wer": "Word error rate (%)",
    "words": "Reference words",
    "capital_f1": "Capitals (F1)",
    "comma_f1": "Commas (F1)",
    "end_f1": "Sentence ends (F1)",
    "invented_words": "Invented words",
}


@click.command("evaluate")
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@model_options
@decoding_options
def command(manifest: Path, as_json: bool, model: ModelOptions, decoding: DecodingOptions) -> None:
    """Measure accuracy on MANIFEST, a TSV or CSV table with the columns `audio`, `text` and perhaps `language`."""
    from speechapp.cli.terminal.batch_progress import BatchProgress
    from speechapp.jobs.evaluation import Evaluation

    evaluation = Evaluation(manifest, decoding, named_encoding())
    with BatchProgress() as progress:
        progress.expect(evaluation.tasks)
        for event in evaluation.run(model, progress.loading):
            progress.show(event)
    if progress.failed:
        raise SystemExit(1)  # a figure for part of the set would pass for the whole's
    figures = evaluation.figures()
    print_text(f"{json.dumps(figures)}\n" if as_json else _table(figures))


def _table(figures: dict[str, Any]) -> str:
    rows = [(label, figures[name]) for name, label in LABELS.items() if name in figures]
    rows += [(f"WER in {language} (%)", rate) for language, rate in figures.get("languages", {}).items()]
    return "".join(f"{label:<20}{value:>8}\n" for label, value in rows)
