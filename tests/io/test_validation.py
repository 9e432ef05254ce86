import numpy as np
import pandas as pd
import pytest
from media import counting_frames, write_video
from PIL import Image

from skaction import Clip, Person
from skaction.io import check_clips, check_images, find_unreadable

IMAGE = np.zeros((32, 24, 3), np.uint8)
CLIP = np.zeros((10, 32, 24, 3), np.uint8)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros((3, 32, 24)), "at most 4 channels"),
        (np.zeros(5), "shape"),
        (np.full((32, 24), np.nan), "NaN"),
        (np.full((32, 24), 200.0), "0..1"),
        (np.full((32, 24), -3), "0..65535"),
        (np.zeros((4, 24)), "too small"),
        (Person(IMAGE, (50, 50, 90, 90)), "outside"),
        (Clip(CLIP), "got a Clip"),
        (None, "NoneType"),
        ("lost.jpg", "lost.jpg: No such file"),
    ],
)
def test_a_bad_image_is_named(bad, message):
    with pytest.raises(ValueError, match=f"Sample 1: .*{message}"):
        check_images([IMAGE, bad], min_side=16)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (IMAGE, "got one image"),
        (CLIP[:2], "too short"),
        (CLIP[:, :4], "too small"),
        (CLIP + np.inf, "infinity"),
        ([IMAGE, IMAGE[:20]], "unequal sizes"),
    ],
)
def test_a_bad_clip_is_named(bad, message):
    with pytest.raises(ValueError, match=f"Sample 1: .*{message}"):
        check_clips([CLIP, bad], min_side=16, min_frames=3)


@pytest.mark.parametrize("single", ["a.jpg", IMAGE, IMAGE[..., 0], Person(IMAGE)])
def test_one_sample_is_not_a_list(single):
    with pytest.raises(ValueError, match="single image"):
        check_images(single)


def test_containers(tmp_path):
    Image.fromarray(IMAGE).save(path := tmp_path / "a.png")
    series = pd.Series([str(path)] * 2, index=[7, 3])
    for X in ([path, IMAGE], np.array([str(path)] * 2), series, series.to_frame(), CLIP[:2]):
        assert len(check_images(X)) == 2
    with pytest.raises(ValueError, match="0 samples"):
        check_images([])


@pytest.mark.parametrize(
    "settings", [{"start": -1}, {"start": 2, "stop": 1}, {"fps": 0}, {"box": (9, 0, 3, 5)}]
)
def test_an_impossible_clip_names_its_file(settings):
    with pytest.raises(ValueError, match=r"a\.mp4"):
        Clip("a.mp4", **settings)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_find_unreadable_lists_them_all(tmp_path, n_jobs):
    Image.fromarray(counting_frames(1, texture=30)[0]).save(photo := tmp_path / "a.jpg")
    video = write_video(tmp_path / "a.mkv", counting_frames(50, texture=30))
    cut = [path.with_stem("cut") for path in (photo, video)]
    for whole, part in zip((photo, video), cut, strict=True):
        part.write_bytes(whole.read_bytes()[: whole.stat().st_size * 9 // 10])
    X = [photo, cut[0], video, cut[1], tmp_path / "lost.png", IMAGE, CLIP, IMAGE + np.nan]
    problems = find_unreadable(X, n_jobs=n_jobs)
    assert list(problems) == [1, 3, 4, 7]
    assert all(str(X[index]) in problems[index] for index in (1, 3, 4))
    assert list(find_unreadable([photo, video], kind="clip")) == [0]
