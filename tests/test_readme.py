import re
import runpy
import sys
from pathlib import Path

import pytest
from media import write_video
from PIL import Image

from skaction.datasets import make_recording
from skaction.timeline import read_intervals, score_intervals, write_intervals

ROOT = Path(__file__).parent.parent


@pytest.fixture
def folders(gestures, stills, tmp_path, monkeypatch):
    """Work in a folder with the files that the README speaks of."""
    monkeypatch.chdir(tmp_path)
    for i in range(12):
        (folder := Path("clips", gestures.target[i])).mkdir(parents=True, exist_ok=True)
        write_video(folder / f"person{gestures.groups[i]}_{i}.mp4", gestures.data[i])
    for i in range(30):
        (folder := Path("photos", stills.target[i])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(stills.data[i]).save(folder / f"person{stills.groups[i]}_{i}.jpg")
    write_video("new.mp4", gestures.data[-1])
    Image.fromarray(stills.data[-1]).save("new.jpg")


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_readmes_code_runs(folders, capsys):
    pytest.importorskip("matplotlib").use("agg")
    recording = make_recording(90, actions=["circle", "zoom in"], path="lab.mp4", random_state=0)
    write_intervals([i for i in recording.intervals if i.start < 60], "coded.csv")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    assert "['zoom out']" in capsys.readouterr().out
    assert Path("why.png").stat().st_size
    assert (
        score_intervals(recording.intervals, read_intervals("found.csv"), coded=(60, 90)).f1 > 0.8
    )


def test_the_stream_example_reports_each_gesture(monkeypatch, capsys):
    run_example("stream.py", monkeypatch)
    _, shown, *events = capsys.readouterr().out.splitlines()
    assert [re.search(r" s  (.*)  \(", e)[1] for e in events] == shown.split(": ")[1].split(", ")
