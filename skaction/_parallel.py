"""Run independent pieces of work through joblib, with one progress bar."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# joblib polls for results, so tasks of a millisecond go to it in batches.
_MAX_BATCH = 16
_BATCHES_PER_WORKER = 16


class _SharedBlasLimit:
    """A process-wide limit that the first thread in sets and the last thread out lifts."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limit: Any = None


_blas = _SharedBlasLimit()
_controller = cache(ThreadpoolController)


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, so that `n_jobs` alone decides how many cores work."""
    with _blas.lock:
        if not _blas.users:
            _blas.limit = _controller().limit(limits=1, user_api="blas")
        _blas.users += 1
    try:
        yield
    finally:
        with _blas.lock:
            _blas.users -= 1
            if not _blas.users:
                _blas.limit.restore_original_limits()


def progress(
    items: Iterable[T], verbose: int, description: str, total: int | None = None
) -> Iterable[T]:
    """Return `items`, behind a progress bar if `verbose`."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=description, total=total)


def _run_batch(function: Callable[[Any], T], batch: Sequence[Any]) -> list[T]:
    with single_blas_thread():
        return [function(item) for item in batch]


def map_tasks(
    function: Callable[[Any], T],
    items: Iterable[Any],
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
    description: str = "",
    prefer: str = "threads",
) -> list[T]:
    """Return ``[function(item) for item in items]``, computed on `n_jobs` workers."""
    items = list(items)
    n_workers = 1 if n_jobs == 1 or len(items) < 2 else effective_n_jobs(n_jobs)
    results: Iterable[T] = map(function, items)
    with single_blas_thread():
        if n_workers > 1:
            size = min(max(len(items) // (_BATCHES_PER_WORKER * n_workers), 1), _MAX_BATCH)
            batches = Parallel(n_jobs, prefer=prefer, return_as="generator")(
                delayed(_run_batch)(function, items[i : i + size])
                for i in range(0, len(items), size)
            )
            results = chain.from_iterable(batches)
        return list(progress(results, verbose, description, len(items)))


def _run_sample(function: Callable[[Any], T], numbered: tuple[int, Any]) -> T:
    from skaction.io._samples import naming_sample  # io imports this module.

    with naming_sample(*numbered):
        return function(numbered[1])


def map_samples(function: Callable[[Any], T], samples: Iterable[Any], **options: Any) -> list[T]:
    """As `map_tasks`, and an error about bad input names the sample that caused it."""
    return map_tasks(partial(_run_sample, function), enumerate(samples), **options)
