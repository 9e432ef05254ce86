"""Work through all the samples of `X`."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from joblib import effective_n_jobs

from skaction._parallel import Item, Result, map_tasks
from skaction.io._samples import Clip, Person, naming_sample, source_path

Sample = TypeVar("Sample", Clip, Person)


def choose_workers(
    samples: Sequence[Sample], n_jobs: int | None, n_for_processes: int
) -> tuple[list[Sample], str]:
    """Return the samples as workers need them, and whether to prefer "threads" or "processes".

    Much of the work on a small picture is Python, which threads cannot share. But processes take
    seconds to start, and pixels in memory would have to be copied to them.
    """
    if effective_n_jobs(n_jobs) == 1 or len(samples) < n_for_processes:
        return list(samples), "threads"
    located = []
    for sample in samples:
        path = source_path(sample)
        if path is None or not os.path.isfile(path):
            return list(samples), "threads"
        path = os.path.join(os.getcwd(), path)  # A process may have started in another folder.
        change: dict[str, Any] = {"video" if isinstance(sample, Clip) else "image": path}
        located.append(replace(sample, **change))
    return located, "processes"


def _run_sample(function: Callable[[Item], Result], numbered: tuple[int, Item]) -> Result:
    index, sample = numbered
    with naming_sample(index, sample):
        return function(sample)


def map_samples(
    function: Callable[[Item], Result], samples: Iterable[Item], **options: Any
) -> list[Result]:
    """As `map_tasks`, and an error about bad input names the sample that caused it."""
    return map_tasks(partial(_run_sample, function), enumerate(samples), **options)
