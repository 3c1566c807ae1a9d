"""`speechapp search`"""

from pathlib import Path

import click

from speechapp.cli.encoding import encoding_option
from speechapp.cli.terminal.console import complain
from speechapp.errors import SpeechappError

FOUND, NOT_FOUND, TROUBLE = 0, 1, 2  # grep's exit statuses


@click.command("search")
@click.argument("words")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--speaker", metavar="NAME", help="Only what this speaker said.")
@click.option("--json", "as_json", is_flag=True, help="One object a line: file, start, end, speaker and text.")
@encoding_option
@click.pass_context
def command(context: click.Context, words: str, folders: tuple[Path, ...], speaker: str | None, as_json: bool) -> None:
    """Find a phrase in the transcripts under the folders, or else in the saved runs.

    Put several WORDS in quotes. Case, accents and punctuation are ignored. The exit status is 0 if the phrase was
    found, 1 if it was not, and 2 if something could not be read.
    """
    from speechapp.cli.terminal.search_hits import print_hits
    from speechapp.jobs.library.listing import transcripts_in
    from speechapp.jobs.live.saved_runs import saved_runs

    if not folders and not saved_runs():
        complain("no runs are saved yet; name a folder to search its transcripts")
    problems: list[str] = []
    try:
        sources = [item for folder in folders for item in transcripts_in(folder, problems.append, complain)]
        found = print_hits(words, sources if folders else saved_runs(), speaker, as_json, problems.append)
    except SpeechappError as error:
        problems.append(str(error))
    for problem in problems:
        complain(problem)
    if folders and not folders[0].exists() and folders[0].name.isalnum():
        complain("a phrase of several words needs quotes")
    context.exit(TROUBLE if problems else FOUND if found else NOT_FOUND)
