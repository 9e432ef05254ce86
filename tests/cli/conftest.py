from types import SimpleNamespace

import pytest
from media import write_video
from PIL import Image

from skaction import save_model
from skaction._cli import main
from skaction.datasets import make_recording
from skaction.timeline import write_intervals


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder, quietly and on one core."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TQDM_DELAY", "2")

    def run(command, *arguments):
        status = main([command, *map(str, arguments), "--quiet", "--jobs", "1"])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, errors=err.splitlines())

    return run


@pytest.fixture(scope="session")
def clips(gestures, tmp_path_factory):
    """Class folders with two gestures by three people."""
    root = tmp_path_factory.mktemp("clips")
    for clip, label, person in zip(gestures.data, gestures.target, gestures.groups, strict=True):
        if label in ("circle", "zoom in") and person < 3:
            (root / label).mkdir(exist_ok=True)
            write_video(root / label / f"p{person}_take.mp4", clip)
    return root


@pytest.fixture(scope="session")
def photos(stills, tmp_path_factory):
    """Class folders with two actions by six people."""
    root = tmp_path_factory.mktemp("photos")
    for image, label, person in zip(stills.data, stills.target, stills.groups, strict=True):
        if label in ("running", "sitting") and person < 6:
            (root / label).mkdir(exist_ok=True)
            Image.fromarray(image).save(root / label / f"p{person}_take.png")
    return root


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Two recordings, and coded.csv beside them."""
    root = tmp_path_factory.mktemp("study")
    intervals = []
    for seed, name in enumerate(["ann_1.mp4", "bob_1.mp4"]):
        recording = make_recording(
            20, actions=["circle", "zoom in"], pause=(1, 2), path=root / name, random_state=seed
        )
        intervals += [interval._replace(video=name) for interval in recording.intervals]
    write_intervals(intervals, root / "coded.csv")
    return root


@pytest.fixture(scope="session")
def video_file(video_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "video.skops"
    save_model(video_model, path)
    return path
