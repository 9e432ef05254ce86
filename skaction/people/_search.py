"""Find the people in a video, or in photos."""

from functools import partial

import numpy as np

from skaction._checks import check_at_least
from skaction._parallel import progress
from skaction._types import ClipLike, ImagesLike
from skaction.io import DamagedVideoError, FrameReader, Person, Track, check_images, read_image
from skaction.io._batch import map_samples
from skaction.io._samples import naming_file
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.io._video import USUAL_FPS
from skaction.people._boxes import areas, around, centres, sizes
from skaction.people._detector import Detector, PersonDetector, check_detector, detect
from skaction.people._tracker import Tracker


def track_people(
    video: ClipLike,
    detector: Detector | None = None,
    *,
    rate: float | None = None,
    min_duration: float = 0.5,
    min_score: float = 0.3,
    verbose: int = 0,
) -> list[Track]:
    """Find the people in a video, and follow each of them.

    The video is decoded once, in memory that grows only with the tracks. Boxes are linked by
    their movement, size and colours, and a person who is hidden for up to five seconds keeps
    their track.

    Parameters
    ----------
    video : str, Path, ndarray or Clip
        The video. One without times of its own is taken to have 25 frames a second. A `Clip`'s
        box says where to look.
    detector : PersonDetector or callable, default=None
        A callable takes an RGB picture and returns boxes ``(x0, y0, x1, y1)`` in its pixels, and
        their scores. `None` finds whatever moves before a fixed camera, animals too, and needs no
        download.
    rate : float, default=None
        Pictures to look at in a second, at most: by default 5 with a detector and 15 without.
        Raise it for fast sport or animals.
    min_duration : float, default=0.5
        Shorter tracks, in seconds, are left out.
    min_score : float, default=0.3
        A callable's boxes with a lower score are left out. A `PersonDetector` has its `threshold`.
    verbose : int, default=0
        Whether to count the frames on a progress bar.

    Returns
    -------
    list of Track
        In order of arrival, and named by their place in the list. Times and boxes are the source's.

    Raises
    ------
    DamagedVideoError
        If the file is damaged. Its `tracks` are those up to the damage.

    See Also
    --------
    read_tracks : Tracks from another tool.
    skaction.timeline.segment : What each of the people does, and when.

    Examples
    --------
    >>> from skaction.datasets import make_walking
    >>> from skaction.people import track_people
    >>> video = make_walking(1, 1, actions=["right"], random_state=0).data[0]
    >>> (walker,) = track_people(video)
    >>> bool(walker.boxes[-1, 0] > walker.boxes[0, 0])
    True
    """
    if rate is not None:
        check_at_least(rate, "rate", 0.1)
    check_at_least(min_duration, "min_duration", 0)
    tracker = Tracker(detector, rate=rate, min_score=min_score, min_duration=min_duration)
    with naming_file(video):
        clip = check_clip(video, MIN_SIDE)
        if isinstance(clip.box, Track):
            raise ValueError("People are looked for in a fixed box, not along a Track.")
        reader = FrameReader(
            clip,
            tracker.working_size,
            colour=True,
            stretch=True,
            min_side=MIN_SIDE,
            default_fps=USUAL_FPS,
        )
        frame_size, damage = None, None
        try:
            for frame in progress(reader, verbose, "Frames"):
                frame_size = frame.shape[1], frame.shape[0]
                tracker.push(frame, reader.time)
        except DamagedVideoError as error:
            damage = error
        tracker.finish()
    tracks = tracker.tracks(frame_size, reader.box) if frame_size else []
    if damage is not None:
        damage.tracks = tracks
        damage.add_note(f"The {len(tracks)} tracks before it are in the error's `tracks`.")
        raise damage
    return tracks


def _people_in(sample: Person, detector: Detector, min_score: float) -> list[Person]:
    picture = read_image(sample)
    height, width = picture.shape[:2]
    if min(width, height) < MIN_SIDE:
        return []
    boxes = detect(detector, picture, min_score)
    boxes = boxes[np.argsort(-areas(boxes), kind="stable")]
    # Whole pixels, since rounding must not take a box below the least size.
    extents = np.ceil(np.maximum(sizes(boxes), MIN_SIDE))
    corners = np.rint(around(centres(boxes), extents)[:, :2]).clip(0, (width, height) - extents)
    if sample.box is not None:
        corners += np.rint(np.maximum(sample.box[:2], 0))
    return [Person(sample.image, box) for box in np.hstack([corners, corners + extents]).tolist()]


def find_people(
    images: ImagesLike,
    detector: Detector | None = None,
    *,
    min_score: float = 0.3,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[list[Person]]:
    """Find the people in uncropped photos.

    Parameters
    ----------
    images : list of str, Path, ndarray, PIL image or Person
        The photos. A `Person`'s box says where to look.
    detector : PersonDetector or callable, default=None
        A callable takes an RGB picture and returns boxes ``(x0, y0, x1, y1)`` in its pixels, and
        their scores. `None` is ``PersonDetector()``.
    min_score : float, default=0.3
        A callable's boxes with a lower score are left out. A `PersonDetector` has its `threshold`.
    n_jobs : int, default=None
        Number of threads, each of which calls the detector. `None` means 1 and -1 all cores.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    list of list of Person
        For each photo its people, largest first, or an empty list. The box of a figure that is
        too small to judge is widened to 16 pixels, so that a model takes every one of them.

    See Also
    --------
    track_people : The same for a video.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.people import find_people
    >>> def detector(picture):
    ...     return [(10, 20, 50, 90)], [0.9]
    >>> find_people([np.zeros((100, 200, 3), np.uint8)], detector)
    [[Person(<ndarray (100, 200, 3)>, box=(10.0, 20.0, 50.0, 90.0))]]
    """
    detector = PersonDetector() if detector is None else check_detector(detector)
    find = partial(_people_in, detector=detector, min_score=min_score)
    samples = check_images(images)
    return map_samples(find, samples, n_jobs=n_jobs, verbose=verbose, description="Photos")
