"""`speechapp transcribe`"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import click

from speechapp.cli.options import decoding_options, model_options, parse_time, speakers_option
from speechapp.cli.output import check_one_input_or_txt, output_options
from speechapp.cli.text_options import text_options
from speechapp.jobs.batch.outputs import OutputOptions
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions

MAX_JOBS = 60  # Windows can wait on no more pipes than this


@click.command("transcribe")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@output_options
@click.option("--track", type=click.IntRange(min=1), metavar="N", help="The audio track, counted from 1.")
@click.option("--channel", type=click.IntRange(min=1), metavar="N", help="Only this channel, counted from 1.")
@click.option("--start", callback=parse_time, default="0", metavar="TIME", help="Begin here: 90, or 1:30.")
@click.option("--end", callback=parse_time, metavar="TIME", help="Stop here.")
@click.option("--split-channels", is_flag=True, help="Take each channel as a speaker of its own.")
@click.option("--dictation", is_flag=True, help='Obey spoken commands such as "comma" and "new line".')
@click.option("--jobs", type=click.IntRange(1, MAX_JOBS), default=1, metavar="N", help="Files at a time. Default: 1.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the job on this Dask cluster.")
@model_options
@decoding_options
@text_options()
@speakers_option
def command(
    paths: tuple[str, ...],
    output: OutputOptions,
    track: int | None,
    channel: int | None,
    start: float,
    end: float | None,
    split_channels: bool,
    dictation: bool,
    jobs: int,
    scheduler: str | None,
    model: ModelOptions,
    decoding: DecodingOptions,
) -> None:
    """Transcribe audio and video files, folders of them, or `-` for standard input.

    With -o, finished files are skipped, and one that was interrupted goes on from where it stopped.
    """
    check_one_input_or_txt(output, several=len(set(paths)) > 1)
    if end is not None and end <= start:
        raise click.UsageError("--end must be later than --start")
    if channel and split_channels:
        raise click.UsageError("--channel and --split-channels cannot be used together")
    if scheduler and (jobs > 1 or "-" in paths):
        raise click.UsageError("--scheduler cannot be used with --jobs or with standard input")

    from speechapp.cli.terminal.batch_progress import BatchProgress
    from speechapp.cli.terminal.batch_transcripts import show_batch
    from speechapp.jobs.batch.plan import BatchOptions, make_plan
    from speechapp.jobs.batch.run import run_plan
    from speechapp.jobs.batch.tasks import Selection

    options = BatchOptions(model, decoding, Selection(track, start, end, split_channels, channel), output, dictation)
    several = len(set(paths)) > 1 or Path(paths[0]).is_dir()
    with tempfile.TemporaryDirectory(prefix="speechapp-") as scratch, BatchProgress() as progress:
        plan = make_plan(paths, options, Path(scratch), progress.loading)
        check_one_input_or_txt(output, several=len(plan.tasks) > 1)
        try:
            with closing(run_plan(plan, jobs, scheduler, progress.loading)) as events:
                show_batch(plan, events, progress, headed=several, one_at_a_time=jobs == 1 and not scheduler)
        except KeyboardInterrupt:
            if output.folder and not output.overwrite:
                progress.say("interrupted; the same command carries on from here")
            raise
    if (progress.done or plan.up_to_date or plan.rewrites) and (several or output.folder or sys.stderr.isatty()):
        click.echo(progress.summary(plan.up_to_date, len(plan.rewrites)), err=True)
    if progress.failed:
        raise SystemExit(1)
