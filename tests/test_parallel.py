"""Threads, processes and a Dask cluster give the serial result."""

import copy
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from media import write_video
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from skaction import DaskBackend, MotionEnergyTransformer
from skaction._parallel import map_tasks, single_blas_thread

GRIDS = {
    "video": {"histogrambayesclassifier__alpha": [0.03, 3]},
    "still": {"latentposeclassifier__C": [0.1, 1]},
}


@pytest.fixture(scope="module", params=["video", "still"])
def job(request, tmp_path_factory, video_model, gestures, still_model, stills):
    """A model with two workers in each step, files, labels, a grid and the serial scores."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "video":
        model, y = video_model, gestures.target[:16]
        X = [write_video(folder / f"{i}.mp4", gestures.data[i]) for i in range(16)]
    else:
        model, y, X = still_model, stills.target[:40], [folder / f"{i}.png" for i in range(40)]
        for path, image in zip(X, stills.data, strict=False):
            Image.fromarray(image).save(path)
    parallel = clone(model).set_params(**{f"{name}__n_jobs": 2 for name in model.named_steps})
    return parallel, X, y, GRIDS[request.param], scores_of(clone(model).fit(X, y), X)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def scores_of(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)


def blas_threads(_=None):
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_give_the_serial_result(job, backend):
    model, X, y, _, serial = job
    with joblib.parallel_config(backend):
        assert_array_equal(scores_of(model.fit(X, y), X), serial)


def test_worker_processes_follow_a_change_of_folder(gestures, tmp_path, monkeypatch):
    for number in range(2):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.chdir(folder)
        write_video("a.mp4", gestures.data[number][10:22])
        (serial,) = MotionEnergyTransformer().transform(["a.mp4"])
        fields = MotionEnergyTransformer(n_jobs=2).transform(["a.mp4"] * 48)
        assert_array_equal(fields[-1].measures, serial.measures)


def test_many_photos_give_the_same_in_processes(still_model, new_stills, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("skaction.still._scorer._MANY_FILES", 10)
    paths = [f"{number}.png" for number in range(10)]
    for path, photo in zip(paths, new_stills.data, strict=False):
        Image.fromarray(photo).save(path)
    parallel = copy.deepcopy(still_model).set_params(poseletbank__n_jobs=2)
    assert_array_equal(parallel.decision_function(paths), still_model.decision_function(paths))


def test_threads_may_predict_at_once(job):
    model, X, y, _, serial = job
    model.fit(X, y)
    before = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(scores_of, [model] * 4, [X] * 4):
            assert_array_equal(scores, serial)
    assert blas_threads() == before


def test_any_thread_may_set_and_lift_the_blas_limit():
    before = blas_threads()
    assert map_tasks(blas_threads, range(2)) == [1, 1]
    with ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(map_tasks, blas_threads, range(2)).result() == [1, 1]
        held = single_blas_thread()
        other_thread.submit(held.__enter__).result()
        held.__exit__(None, None, None)
        assert blas_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_may_predict(job):
    model, X, y, _, serial = job
    model.fit(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(scores_of, (model, X)).get(120), serial)


def test_a_parallel_search_does_not_oversubscribe(video_model, gestures):
    def threads_in_use(model, X, y):
        def count(_):
            return max(pool["num_threads"] for pool in threadpool_info())

        model.predict(X)
        return max(map_tasks(count, range(2)))

    search = GridSearchCV(video_model, GRIDS["video"], scoring=threads_in_use, cv=2, n_jobs=2)
    search.fit(gestures.data[:8], gestures.target[:8])
    assert search.cv_results_["mean_test_score"].max() <= max(joblib.cpu_count() // 2, 1)
    assert map_tasks(blas_threads, range(4), n_jobs=2) == [1] * 4


def test_dask_gives_the_serial_result_and_only_paths_travel(job, client, monkeypatch):
    model, X, y, grid, serial = job
    with joblib.parallel_config("dask"):
        assert_allclose(scores_of(model.fit(X, y), X), serial, atol=1e-5)
        search = GridSearchCV(model, grid, cv=2, n_jobs=2).fit(X, y)
        # This process can no longer decode, so whatever succeeds was read by the workers.
        monkeypatch.setattr("av.open", None)
        monkeypatch.setattr("PIL.Image.open", None)
        assert len(model[0].transform(X)) == len(X)
        monkeypatch.undo()
    expected = GridSearchCV(model, grid, cv=2).fit(X, y)
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (search, expected)))


def test_a_dask_search_survives_the_loss_of_a_worker(job, client, tmp_path):
    model, X, y, grid, _ = job
    flag, parent = tmp_path / "died", os.getpid()

    def die_once(fitted, X, y):
        if os.getpid() != parent:
            try:
                flag.touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return fitted.score(X, y)

    model = clone(model).set_params(**{f"{name}__n_jobs": 1 for name in model.named_steps})
    with joblib.parallel_config(DaskBackend(client)):
        search = GridSearchCV(model, grid, scoring=die_once, cv=2, n_jobs=2, refit=False).fit(X, y)
    expected = GridSearchCV(model, grid, cv=2, refit=False).fit(X, y)
    assert flag.exists()
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (search, expected)))
    client.wait_for_workers(2)


def test_large_arguments_outlive_a_dask_worker(client, tmp_path):
    def die_once(values):
        if values[0] == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return values.sum()

    arrays = [np.full(10_000, value) for value in range(8)]
    with joblib.parallel_config(DaskBackend(client)):
        sums = joblib.Parallel(n_jobs=2)(joblib.delayed(die_once)(array) for array in arrays)
    assert (tmp_path / "died").exists()
    assert sums == [array.sum() for array in arrays]
    client.wait_for_workers(2)


def test_an_error_on_a_dask_worker_reaches_the_caller_and_the_backend_goes_on(client):
    with joblib.parallel_config(DaskBackend(client)):
        with pytest.raises(ValueError, match="'x'"):
            map_tasks(int, ["1", "x", *"2" * 50], n_jobs=2)
        assert map_tasks(int, "123", n_jobs=2) == [1, 2, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_verbose_shows_progress_and_ctrl_c_stops_a_long_fit(n_jobs):
    program = f"""
import signal, numpy as np, skaction
signal.signal(signal.SIGINT, signal.default_int_handler)
clips = [np.zeros((2000, 96, 128), np.uint8)] * 100_000
skaction.MotionEnergyTransformer(n_jobs={n_jobs}, verbose=1).fit_transform(clips)
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as process:
        try:
            assert b"Clips" in process.stderr.read(10)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert process.returncode != 0
