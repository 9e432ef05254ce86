"""Run independent pieces of work through joblib, with one progress bar."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from joblib import ParallelBackendBase, cpu_count, effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

# joblib polls for results, so tasks of a millisecond go to it in batches.
_MAX_BATCH = 16
_BATCHES_PER_WORKER = 16
_MAX_DECODER_THREADS = 16  # FFmpeg advises against more.

thread_pools = cache(ThreadpoolController)


class _SharedBlasLimit:
    """A process-wide limit that the first thread in sets and the last thread out lifts."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_users = 0
        self._limit: Any = None

    def enter(self) -> None:
        with self._lock:
            if self._n_users == 0:
                self._limit = thread_pools().limit(limits=1, user_api="blas")
                self._give_up_control()
            self._n_users += 1

    def leave(self) -> None:
        with self._lock:
            self._n_users -= 1
            if self._n_users == 0:
                self._limit.restore_original_limits()
                self._give_up_control()

    @staticmethod
    def _give_up_control() -> None:
        """Let another thread make the next change.

        Once a thread has set OpenBLAS's limit, threadpoolctl ignores all other threads until
        that one leaves a `with` block.
        """
        with thread_pools().limit(limits=None):
            pass


_blas_limit = _SharedBlasLimit()


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, so that `n_jobs` alone decides how many cores work."""
    _blas_limit.enter()
    try:
        yield
    finally:
        _blas_limit.leave()


def threads_for_each(n_jobs: int | None, n_videos: int = 1) -> int:
    """Return how many threads may decode each of some videos that share `n_jobs` workers."""
    n_threads = effective_n_jobs(n_jobs) // max(n_videos, 1)
    if n_threads <= 1:
        return 1
    return min(n_threads, cpu_count(), _MAX_DECODER_THREADS)


def progress(
    items: Iterable[Item], verbose: int, description: str, total: int | None = None
) -> Iterable[Item]:
    """Return `items`, behind a progress bar if `verbose`."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, desc=description, total=total)


def in_batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """Cut `items` into runs of `size`, of which the last may be shorter."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def _run_batch(function: Callable[[Item], Result], batch: Sequence[Item]) -> list[Result]:
    with single_blas_thread():
        return [function(item) for item in batch]


def map_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
    description: str = "",
    prefer: str = "threads",
    on_arrival: Callable[[Result], Result] | None = None,
) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on `n_jobs` workers.

    `on_arrival` may replace each result as it comes in. It runs in the calling thread.
    """
    items = list(items)
    results: Iterable[Result] = map(function, items)
    with single_blas_thread():
        if len(items) > 1 and effective_n_jobs(n_jobs) > 1:
            size = len(items) // (_BATCHES_PER_WORKER * effective_n_jobs(n_jobs))
            batches = in_batches(items, min(max(size, 1), _MAX_BATCH))
            parallel = Parallel(n_jobs, prefer=prefer, return_as="generator")
            results = chain.from_iterable(
                parallel(delayed(_run_batch)(function, batch) for batch in batches)
            )
        if on_arrival is not None:
            results = map(on_arrival, results)
        return list(progress(results, verbose, description, len(items)))


class DaskBackend(ParallelBackendBase):
    """A joblib backend for a Dask cluster, under which work survives the loss of a worker.

    joblib's own "dask" backend places each argument of over a kilobyte on one worker, and fails
    if that worker is lost. Here a task carries its arguments, so the scheduler can run it again.
    That suits paths; pixels in memory would travel with every task.

    Parameters
    ----------
    client : distributed.Client
        The connection to the cluster.

    See Also
    --------
    joblib.parallel_config : Takes the backend.

    Examples
    --------
    >>> with joblib.parallel_config(DaskBackend(client)):  # doctest: +SKIP
    ...     GridSearchCV(model, grid, n_jobs=-1).fit(paths, labels)
    """

    supports_retrieve_callback = True

    def __init__(self, client: "Client") -> None:
        super().__init__(nesting_level=0)
        self.client = client
        self._running: set[Future] = set()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        """Return the cluster's number of threads, unless `n_jobs` asks for no workers."""
        if n_jobs in (None, 1):
            return 1
        # With less than two, as while workers start, joblib would do the work in this process.
        return max(sum(self.client.nthreads().values()), 2)

    def submit(self, func: Callable[[], list], callback: Callable[["Future"], None]) -> "Future":
        """Send a batch of calls to the cluster."""
        future = self.client.submit(func, key=f"joblib-{uuid4().hex}")
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: "Future") -> list:
        """Return a batch's results, or raise its error."""
        return future.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Cancel the batches that have not finished."""
        self.client.cancel(list(self._running))
