import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone

from skaction import Person
from skaction.datasets import make_recording
from skaction.display import (
    FilterBankDisplay,
    LatentPoseDisplay,
    PoseletDisplay,
    ProbabilityMapDisplay,
    TimelineDisplay,
)
from skaction.io import read_video
from skaction.timeline import Interval

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("agg")

# As mathematics, this would be an error when it is drawn.
PRICE = r"$\nonsense{ or $5"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def video(video_model, gestures):
    return clone(video_model).fit(gestures.data, np.where(gestures.target == "circle", PRICE, "b"))


@pytest.fixture(scope="module")
def still(still_model, stills):
    y = np.where(stills.target == "sitting", PRICE, "b")
    return clone(still_model).fit(stills.data, y, poseletbank__joints=stills.joints)


def texts(display):
    display.figure_.canvas.draw()
    return [text.get_text() for text in display.figure_.findobj(plt.Text)]


def test_latent_pose(still, stills):
    display = LatentPoseDisplay.from_estimator(still, Person(stills.data[3], (0, 0, 90, 120)))
    assert {PRICE, "legs", "whole image"} <= set(texts(display))
    assert len(display.axes_[1].patches) == 5


def test_poselets(still):
    assert any(PRICE in text for text in texts(PoseletDisplay.from_estimator(still)))


def test_probability_maps(video, gestures):
    display = ProbabilityMapDisplay.from_estimator(video, gestures.data[1], n_frames=3)
    assert display.axes_.shape == (2, 3)
    assert f"Predicted: {PRICE}" in texts(display)
    assert display.axes_[0, 0].get_ylabel() == PRICE
    assert any("\nappearance " in text for text in texts(display))
    with pytest.raises(ValueError, match="classes must name"):
        display.plot(classes=["c"])


def test_animations_have_a_frame_for_each_map(video, gestures, tmp_path):
    display = ProbabilityMapDisplay.from_estimator(video, gestures.data[1][10:34])
    display.save(tmp_path / "maps.gif")
    display.save(tmp_path / "maps.mp4", classes=[PRICE])
    with Image.open(tmp_path / "maps.gif") as gif:
        assert gif.n_frames == len(read_video(tmp_path / "maps.mp4")) == len(display.times) == 6
    with pytest.raises(ValueError, match=r"\.gif or \.mp4"):
        display.save(tmp_path / "maps.txt")


def test_timeline(video):
    true = [Interval(None, 1, 2, PRICE), Interval(None, 3, 4, "never trained")]
    recording = make_recording(8, random_state=0).video
    display = TimelineDisplay.from_estimator(video, recording, true)
    assert {PRICE, "never trained", "found", "true"} <= set(texts(display))


def test_timeline_shows_points_and_the_edge_between_bouts():
    bouts = [Interval(None, 0, 2, "sit"), Interval(None, 2, 4, "sit"), Interval(None, 3, 3, "peck")]
    arguments = {"times": np.arange(5), "classes": np.array(["sit"]), "intervals": bouts}
    ax = TimelineDisplay(np.full((5, 1), 0.5), **arguments).plot().ax_
    assert [line.get_xdata()[0] for line in ax.lines] == [3]
    assert ax.collections[-1].get_segments()[0][0, 0] == 2


def test_displays_draw_into_given_axes(video, still, gestures, stills):
    figure, axes = plt.subplots(2, 2)
    displays = [
        FilterBankDisplay.from_estimator(video, ax=axes[0, 0]),
        LatentPoseDisplay.from_estimator(still, stills.data[0], ax=axes[0, 1]),
        ProbabilityMapDisplay.from_estimator(video, gestures.data[0], ax=axes[1, 0]),
        TimelineDisplay.from_estimator(video, gestures.data[0], ax=axes[1, 1]),
    ]
    assert all(display.figure_ is figure for display in displays)
    assert "static" in texts(displays[0])
