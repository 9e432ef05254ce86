import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skaction.datasets import _movements, make_gestures, make_recording, make_stills, make_walking
from skaction.datasets._figure import Body, paint, place_joints

GENERATORS = [make_walking, make_gestures, make_stills]


def moving(clip):
    return np.abs(np.diff(clip.astype(int), axis=0)).max(axis=-1) > 20


@pytest.mark.parametrize("make", GENERATORS)
def test_every_person_performs_every_action(make):
    made = make(3, 2, size=(50, 41), random_state=0)
    n_actions = len(set(made.target))
    assert n_actions == (5 if make is make_stills else 4)
    assert len(made.data) == len(made.target) == len(made.groups) == 6 * n_actions
    assert len(set(zip(made.groups, made.target, strict=True))) == 3 * n_actions
    assert {(x.shape[-3:], x.dtype.name) for x in made.data} == {((41, 50, 3), "uint8")}
    assert len({x.tobytes() for x in made.data}) == len(made.data)


@pytest.mark.parametrize("make", GENERATORS)
def test_the_seed_fixes_each_person_whatever_their_number(make):
    one, two, other = make(1, random_state=4), make(2, random_state=4), make(1, random_state=5)
    for a, b, c in zip(one.data, two.data, other.data, strict=False):
        assert_array_equal(a, b)
        assert not np.array_equal(a, c)


def test_noise_has_the_stated_strength():
    clean, noisy = (make_stills(1, noise=noise, random_state=0).data[0] for noise in (0, 5))
    assert (noisy.astype(float) - clean).std() == pytest.approx(5, rel=0.05)


def test_people_walk_the_way_their_label_says():
    walking = make_walking(4, 1, noise=0, random_state=1)
    for clip, label in zip(walking.data, walking.target, strict=True):
        mask = moving(clip)
        (_, y0, x0), (_, y1, x1) = np.nonzero(mask[:6]), np.nonzero(mask[-6:])
        if label in ("left", "right"):
            assert (x1.mean() - x0.mean()) * (1 if label == "right" else -1) > 30
        else:
            assert (len(y1) > len(y0)) == (label == "come")


@pytest.mark.parametrize(("name", "sign"), [("clockwise", -1), ("anticlockwise", 1)])
def test_circles_turn_as_the_camera_sees_them_with_either_hand(name, sign):
    rng = np.random.default_rng(0)
    bodies = [Body.draw(rng) for _ in range(30)]
    assert {body.left_handed for body in bodies} == {False, True}
    for body in bodies:
        movement = _movements.gesture(name, body, rng)
        poses = _movements.STANDING + movement.offsets(
            movement.rise + np.linspace(0, movement.hold, 50)
        )
        x, y, _ = place_joints(body, poses)[:, 11 if body.left_handed else 6].T
        assert np.sign(np.sum((x - x.mean())[:-1] * np.diff(y))) == sign


def test_joints_lie_on_the_figure_in_lsp_order():
    stills = make_stills(20, random_state=0)
    assert stills.joints.shape == (100, 14, 2)
    assert ((stills.joints >= 0) & (stills.joints < (96, 128))).all()
    y = stills.joints[stills.target == "walking"][..., 1]
    for chain in ([13, 12, 2, 1, 0], [13, 12, 3, 4, 5], [8, 7, 6], [9, 10, 11]):
        assert (np.diff(y[:, chain]) > 0).all()
    # The background changes with each photo, and the trousers at the knee do not.
    knees = np.array(
        [x[int(j[1, 1]), int(j[1, 0])] for x, j in zip(stills.data, stills.joints, strict=True)]
    )
    assert np.median(knees.reshape(20, 5, 3).std(axis=1)) < 10


def test_bones_keep_their_length():
    rng = np.random.default_rng(0)
    body = Body.draw(rng)
    for name in _movements.STILLS:
        joints = place_joints(body, *_movements.still(name, body, rng))[0]
        bones = joints[[0, 1, 3, 4, 6, 7, 9, 10]] - joints[[1, 2, 4, 5, 7, 8, 10, 11]]
        assert_allclose(np.linalg.norm(bones, axis=1) / body.height, [0.43] * 4 + [0.285] * 4)


def test_paint_matches_a_dense_reference():
    rng = np.random.default_rng(0)
    low, high = [-5, -5, 1] * 2 + [0] * 4, [35, 25, 5] * 2 + [255] * 3 + [0.2]
    strokes = rng.uniform(low, high, (8, 10)).astype(np.float32)
    canvas = np.zeros((21, 33, 3), np.float32)
    paint(canvas, strokes)

    expected = np.zeros(canvas.shape)
    pixels = np.stack(np.meshgrid(np.arange(33), np.arange(21)), axis=-1) + 0.5
    for stroke in strokes:
        axis = stroke[3:5] - stroke[:2]
        along = (pixels - stroke[:2]) @ axis / (axis @ axis)
        t = along.clip(0, 1)
        offset = pixels - stroke[:2] - t[..., None] * axis
        distance, radius = np.linalg.norm(offset, axis=-1), np.interp(t, [0, 1], stroke[[2, 5]])
        shade = 0.97 - 0.16 * distance**2 / (radius**2 + 1) - 0.09 * offset.sum(-1) / (radius + 0.5)
        shade += stroke[9] * (4 * abs(3 * along % 1 - 0.5) - 1)
        cover = (radius + 0.5 - distance).clip(0, 1)[..., None]
        expected += cover * (shade[..., None] * stroke[6:9] - expected)
    assert_allclose(canvas, expected, atol=0.02)


def test_a_recording_moves_during_its_intervals_only():
    recording = make_recording(40, unknown=0.4, noise=0, random_state=2)
    assert recording.intervals
    assert recording.unknown
    amount = moving(recording.video).sum(axis=(1, 2))
    idle = np.ones(len(amount), bool)
    for interval in recording.intervals + recording.unknown:
        during = (recording.times[1:] > interval.start) & (recording.times[:-1] < interval.stop)
        assert idle[during].all()
        assert amount[during].max() > 50
        idle[during] = False
    assert amount[idle].max() < 10


def test_a_recording_is_the_same_as_array_iterator_and_file(tmp_path):
    dense = make_recording(11, fps=30, random_state=0)
    lazy = make_recording(11, fps=30, lazy=True, random_state=0)
    assert_array_equal(np.stack(list(lazy.video)), dense.video)
    stored = make_recording(11, fps=30, path=tmp_path / "a.mp4", random_state=0)
    with av.open(stored.video) as container:
        frames = [(f.time, f.to_ndarray(format="rgb24")) for f in container.decode(video=0)]
    assert_allclose([time for time, _ in frames], dense.times, atol=1e-3)
    assert np.abs(frames[200][1] - dense.video[200].astype(int)).mean() < 6
    assert [i._replace(video=None) for i in stored.intervals] == dense.intervals
    assert stored.intervals[0].video == str(tmp_path / "a.mp4")


def test_the_script_of_a_recording_does_not_depend_on_its_format():
    small = make_recording(30, lazy=True, random_state=1)
    large = make_recording(30, size=(320, 240), fps=30, lazy=True, random_state=1)
    assert small.intervals == large.intervals


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (make_walking, {"actions": ["circle"]}, "actions must be"),
        (make_gestures, {"actions": "circle"}, "actions must be"),
        (make_stills, {"n_people": 0}, "n_people"),
        (make_stills, {"size": 64}, "width, height"),
        (make_recording, {"pause": (2, 1)}, "pause must be"),
        (make_recording, {"duration": 1200, "size": (640, 480)}, "lazy=True"),
    ],
)
def test_bad_parameters_are_refused(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)
