"""Running seeded jobs on every core, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TypeVar

import joblib

from push_core import InputError
from push_tools.output import progress

Argument = TypeVar("Argument")
Result = TypeVar("Result")


def run_jobs(
    function: Callable[[Argument], Result],
    jobs: Sequence[Argument],
    description: str,
    scheduler: str | None = None,
) -> list[Result]:
    """`function` of each job, in order, with a progress bar."""
    return list(iterate_jobs(function, jobs, description, scheduler))


def iterate_jobs(
    function: Callable[[Argument], Result],
    jobs: Sequence[Argument],
    description: str,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """The results of `run_jobs`, each as soon as it and those before it are ready."""
    with ExitStack() as stack:
        if scheduler is None:
            outcomes = joblib.Parallel(n_jobs=-1, return_as="generator")(map(joblib.delayed(function), jobs))
        else:
            from distributed import Client

            try:
                client = stack.enter_context(Client(scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler at {scheduler}: {error}") from None
            outcomes = (future.result() for future in client.map(function, jobs, pure=False))
        yield from progress(outcomes, description, len(jobs))
