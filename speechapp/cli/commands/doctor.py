"""`speechapp doctor`"""

import click

from speechapp.cli.options import model_options
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.jobs.model_options import ModelOptions


@click.command("doctor")
@click.option("--device", metavar="NAME|N|system", help="The input to test.")
@model_options
def command(device: str | None, model: ModelOptions) -> None:
    """Check the microphone, the models, this machine's speed and the desktop."""
    from speechapp.cli.terminal.console import quiet_c_libraries
    from speechapp.desktop.current import examine_desktop
    from speechapp.formats.display import printable
    from speechapp.jobs.doctor import examine

    with quiet_c_libraries(), loading_progress() as progress:
        findings = [*examine(device, model, progress), *examine_desktop()]
    for finding in findings:
        label, colour = (
            ("FAULT", "red") if finding.is_fault else ("note", "yellow") if finding.cure else ("ok", "green")
        )
        click.echo(f"{click.style(f'{label:5}', fg=colour)}  {finding.subject:12}  {printable(finding.detail)}")
        if finding.cure:
            click.echo(f"{'':21}{finding.cure}")
    if any(finding.is_fault for finding in findings):
        raise click.exceptions.Exit(1)
