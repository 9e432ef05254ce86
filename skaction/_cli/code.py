"""``skaction code``."""

from argparse import Namespace

from sklearn.base import BaseEstimator

from skaction._cli.console import Console, count, printable
from skaction._cli.files import check_output, list_samples
from skaction._cli.models import kind_of, set_everywhere, set_reject
from skaction._parallel import progress
from skaction.display import write_labelled_video
from skaction.io import Clip, DamagedVideoError, Track
from skaction.people import PersonDetector, track_people
from skaction.persistence import load_model
from skaction.timeline import Interval, segment, write_intervals

_TABLES = [".csv", ".tsv", ".txt", ".xlsx"]
_FORMATS_OF_ONE_VIDEO = [".eaf", ".vtt"]


def run(args: Namespace, console: Console) -> None:
    """Write the intervals of every recording and, if asked, the labelled video."""
    model = load_model(args.model)
    if kind_of(model) == "image":
        raise ValueError(f"{args.model} learned from photos. Use skaction predict.")
    videos = list(dict.fromkeys(list_samples(args.paths, "clip", console)))
    _check_outputs(args, videos)
    set_everywhere(model, "n_jobs", args.jobs)
    if args.reject is not None:
        set_reject(model, args.reject)

    intervals: list[Interval] = []
    n_coded, readable, people = 0, None, None
    for video in progress(videos, args.verbose and len(videos) > 1, "Recordings"):
        try:
            readable, people, found = _code_up_to_damage(model, video, args, console)
        except (ValueError, OSError) as error:
            if video not in str(error):
                raise  # It is the model's fault, such as a network that is missing.
            console.bad_file(error)
        else:
            intervals += found
            n_coded += 1
    if readable is None:
        raise ValueError("No recording could be read, so nothing was written.")

    write_intervals(map(_for_reading, intervals), args.output)
    console.say(
        f"Found {count(len(intervals), 'interval')} in {count(n_coded, 'recording')}. "
        f"Wrote {args.output}."
    )
    if args.video:
        write_labelled_video(
            None, readable, args.video, people=people, intervals=intervals, verbose=args.verbose
        )
        console.say(f"Wrote {args.video}.")


def _for_reading(interval: Interval) -> Interval:
    """Return an interval with a name that can be printed, and without digits that mean nothing."""
    return interval._replace(
        video=printable(interval.video),
        start=round(interval.start, 3),
        stop=round(interval.stop, 3),
        score=interval.score and round(interval.score, 4),
    )


def _check_outputs(args: Namespace, videos: list[str]) -> None:
    inputs = [args.model, *videos]
    if len(videos) == 1:
        check_output(args.output, inputs, _TABLES + _FORMATS_OF_ONE_VIDEO)
    else:
        check_output(args.output, inputs, _TABLES)
    if args.video:
        if len(videos) > 1:
            raise ValueError(f"--video is for one recording, and there are {len(videos)}.")
        check_output(args.video, inputs, [".mp4", ".webm"])


def _code_up_to_damage(
    model: BaseEstimator, video: str, args: Namespace, console: Console
) -> tuple[Clip, list[Track] | None, list[Interval]]:
    """Return the part of a recording that can be read, its people and its intervals."""
    readable, people, damage = Clip(video), None, None
    if args.people or args.detector:
        detector = PersonDetector() if args.detector else None
        try:
            people = track_people(video, detector, verbose=args.verbose)
        except DamagedVideoError as error:
            people, damage = list(error.tracks), error
        if not people:
            console.warn(f"Nobody was found in {video}.")
    try:
        intervals = segment(model, readable, people=people, verbose=args.verbose)
    except DamagedVideoError as error:
        intervals, damage = list(error.intervals), error
    if damage is not None:
        if not damage.seconds:
            raise damage
        console.bad_file(f"{damage} What came before is coded.")
        readable = Clip(video, stop=damage.seconds)
    return readable, people, intervals
