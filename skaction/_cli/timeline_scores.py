"""Score coded recordings."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.utils import Bunch

from skaction._cli.findings import Explanation, Findings, Table, figure
from skaction._cli.folds import Folds, make_folds
from skaction._cli.models import fit, make_model
from skaction._cli.study import Study, name_of, path_of
from skaction._parallel import progress
from skaction.display import TimelineDisplay
from skaction.io import Clip
from skaction.io._spans import VideoClock
from skaction.timeline import Interval, TimelineClassifier, score_intervals

_N_EXPLANATIONS = 3
_N_SUSPECTS = 10


class _Verdict(NamedTuple):
    """What a model made of a recording that it had not seen."""

    clip: Clip
    true: list[Interval]
    predicted: list[Interval]
    model: TimelineClassifier


def evaluate_timelines(study: Study, args: Namespace) -> Findings:
    """Cross-validate a `TimelineClassifier`."""
    if len(study.data) == 1:
        study, folds, method = _folds_in_time(study, args.folds)
    else:
        folds, method = make_folds(study, args.folds)
    verdicts = []
    for train, test in progress(folds, args.verbose, "Folds"):
        model, unseen = fit(make_model(study.kind, args), study.take(train)), study.take(test)
        found = model.predict(unseen.data)
        for clip, true, predicted in zip(unseen.data, unseen.target, found, strict=True):
            assert isinstance(clip, Clip)
            verdicts.append(_Verdict(clip, true, predicted, model))

    scores = _score(verdicts)
    rows = []
    for row in scores.by_label:
        figures = [figure(row[key]) for key in ("kappa", "precision", "recall")]
        rows.append([row["label"], *figures, str(row["n_true"])])
    scored = [(verdict, _score([verdict])) for verdict in verdicts]
    worst_first = sorted(scored, key=lambda pair: np.nan_to_num(pair[1].kappa, nan=1.0))
    return Findings(
        score=f"Kappa: {figure(scores.kappa)} (over time; F1 of events is {figure(scores.f1)})",
        method=method,
        by_label=Table(["label", "kappa", "event precision", "event recall", "events"], rows),
        labels=["(blank)" if label is None else label for label in scores.labels],
        confusion=scores.confusion,
        unit="Seconds",
        find_suspects=partial(_list_recordings, worst_first[:_N_SUSPECTS]),
        explanations=[_explain(verdict) for verdict, _ in worst_first[:_N_EXPLANATIONS]],
    )


def _span(clip: Clip) -> tuple[float, float]:
    """Return the seconds that were watched."""
    stop = clip.stop or VideoClock(path_of(clip)).length
    if stop is None:
        raise ValueError(f"{path_of(clip)}: The video cannot be read to its end.")
    return clip.start or 0.0, stop


def _folds_in_time(study: Study, n_folds: int) -> tuple[Study, Folds, list[str]]:
    """Cut the only recording into stretches, each of which is left out in turn."""
    (clip,) = study.data
    assert isinstance(clip, Clip)
    edges = np.linspace(*_span(clip), n_folds + 1)
    stretches = replace(
        study,
        data=[replace(clip, start=start, stop=stop) for start, stop in pairwise(edges)],
        target=study.target * n_folds,
        groups=np.arange(n_folds),
    )
    method = [
        f"{study.describe()}.",
        f"Cross-validation over {n_folds} stretches of it.",
        "There are no groups to keep apart, so this score is too high for another recording.",
    ]
    return stretches, make_folds(stretches, n_folds)[0], method


def _score(verdicts: Sequence[_Verdict]) -> Bunch:
    true, predicted, coded = [], [], []
    for index, verdict in enumerate(verdicts):
        name = str(index)  # Two samples may be parts of one video's picture.
        true += [interval._replace(video=name, subject=None) for interval in verdict.true]
        predicted += [interval._replace(video=name) for interval in verdict.predicted]
        coded.append(Interval(name, *_span(verdict.clip), "watched"))
    return score_intervals(true, predicted, coded=coded)


def _list_recordings(scored: Sequence[tuple[_Verdict, Bunch]]) -> Table:
    rows = [
        [name_of(verdict.clip), figure(scores.kappa), figure(scores.f1)]
        for verdict, scores in scored
    ]
    return Table(["recording, the least agreement first", "kappa", "F1 of events"], rows)


def _explain(verdict: _Verdict) -> Explanation:
    return Explanation(
        caption=f"{name_of(verdict.clip)}: what was coded, and what the model found",
        draw=partial(TimelineDisplay.from_estimator, verdict.model, verdict.clip, verdict.true),
    )
