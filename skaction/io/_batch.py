"""Work through all the samples of `X`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from skaction._parallel import Item, Result, map_tasks
from skaction.io._samples import naming_sample


def _run_sample(function: Callable[[Item], Result], numbered: tuple[int, Item]) -> Result:
    index, sample = numbered
    with naming_sample(index, sample):
        return function(sample)


def map_samples(
    function: Callable[[Item], Result], samples: Iterable[Item], **options: Any
) -> list[Result]:
    """As `map_tasks`, and an error about bad input names the sample that caused it."""
    return map_tasks(partial(_run_sample, function), enumerate(samples), **options)
