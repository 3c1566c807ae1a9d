"""Carries out a plan. Wherever the files are transcribed, this process alone writes the outputs."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

from speechapp.errors import SpeechappError
from speechapp.formats.private_files import expire_checkpoints, move_to_cache
from speechapp.formats.readers import read_transcript
from speechapp.jobs.batch.outputs import CannotWriteError, OutputTakenError
from speechapp.jobs.batch.plan import Plan
from speechapp.jobs.batch.tasks import Event, Failed, Finished, Task
from speechapp.jobs.batch.threads import run_here
from speechapp.jobs.batch.transcription import finished_earlier
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Progress, no_progress


def run_plan(
    plan: Plan, jobs: int = 1, scheduler: str | None = None, progress: Progress = no_progress
) -> Generator[Event, None, None]:
    """Yield each task's progress, and for each one Finished, once its files are written, or Failed."""
    expire_checkpoints()
    yield from _rewrite_from_json(plan)
    tasks = []
    for task in plan.tasks:
        if transcript := finished_earlier(task):
            yield _written(plan, Finished(task.name, transcript))
        else:
            tasks.append(task)
    if tasks:
        with closing(_start(tasks, plan.options.model, jobs, scheduler, progress)) as events:
            yield from (_written(plan, event) if isinstance(event, Finished) else event for event in events)


def _rewrite_from_json(plan: Plan) -> Iterator[Failed]:
    for name, rewrite in list(plan.rewrites.items()):
        outputs = plan.outputs[name]
        try:
            outputs.write(read_transcript(outputs.path("json")), rewrite.layouts)
        except CannotWriteError:
            raise
        except SpeechappError as error:
            del plan.rewrites[name]
            yield Failed(name, str(error))


def _start(
    tasks: list[Task], model: ModelOptions, jobs: int, scheduler: str | None, progress: Progress
) -> Generator[Event, None, None]:
    longest_first = sorted(tasks, key=lambda task: -(task.seconds or 0))  # so that no long file is left for last
    if scheduler:
        from speechapp.jobs.batch.cluster import run_on_cluster

        return run_on_cluster(longest_first, model, scheduler, progress)
    if min(jobs, len(tasks)) > 1:
        from speechapp.jobs.batch.workers import run_in_workers

        return run_in_workers(longest_first, model, min(jobs, len(tasks)), progress)
    return run_here(tasks, model, progress)


def _written(plan: Plan, finished: Finished) -> Finished | Failed:
    try:
        if outputs := plan.outputs.get(finished.name):
            if finished.provisional:  # recorded as made with other settings, so the next run does it again
                outputs = replace(outputs, origin=replace(outputs.origin, settings="provisional"))
            outputs.write(finished.transcript)
            move_to_cache(outputs.checkpoint_path)
            outputs.remember_input()
    except OutputTakenError as error:  # it appeared, or was edited, during the run
        return Failed(finished.name, str(error))
    except CannotWriteError:
        raise
    except Exception as error:
        return Failed.unexpectedly(finished.name, error)
    return finished
