"""Score photos or clips that have one label each."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.pipeline import Pipeline, make_pipeline

from skaction._cli.findings import Display, Explanation, Findings, Table, figure
from skaction._cli.folds import make_folds
from skaction._cli.models import check_classes, fit, make_model
from skaction._cli.study import Study, name_of
from skaction._parallel import progress
from skaction.display import LatentPoseDisplay, ProbabilityMapDisplay
from skaction.inspection import suspect_samples

_N_EXPLANATIONS = 4
_REASONS = {
    "empty": "shows nothing",
    "unusual": "resembles no class",
    "mislabelled": "may be mislabelled",
}


class _Verdict(NamedTuple):
    """What a model made of a sample that it had not seen."""

    sample: int
    true: str
    predicted: str
    probability: float
    model: Pipeline


class _Trainer:
    """Fits and applies the default model to parts of a study."""

    def __init__(self, study: Study, args: Namespace) -> None:
        self._study, self._model = study, make_model(study.kind, args)
        if study.kind == "clip":
            # This transformer learns nothing, so each clip is read once for all folds.
            self._fields = self._model[0].fit_transform(study.data)

    def fit(self, indices: np.ndarray) -> Pipeline:
        part = self._study.take(indices)
        if part.kind == "image":
            return fit(clone(self._model), part)
        fields = [self._fields[index] for index in indices]
        classifier = clone(self._model[1]).fit(fields, part.target, groups=part.groups)
        return make_pipeline(self._model[0], classifier)

    def predict_proba(self, model: Pipeline, indices: np.ndarray) -> np.ndarray:
        if self._study.kind == "image":
            return model.predict_proba(self._study.take(indices).data)
        return model[1].predict_proba([self._fields[index] for index in indices])


def evaluate_samples(study: Study, args: Namespace) -> Findings:
    """Cross-validate the default model."""
    check_classes(study)
    trainer = _Trainer(study, args)
    folds, method = make_folds(study, args.folds)
    verdicts = []
    for train, test in progress(folds, args.verbose, "Folds"):
        learned = study.take(train).labels
        if len(learned) < 2:
            raise ValueError(
                f"Without the samples to test, only the class {learned.pop()!r} is left to learn "
                "from. Each class needs samples in several groups."
            )
        model = trainer.fit(train)
        for index, row in zip(test, trainer.predict_proba(model, test), strict=True):
            label = str(model.classes_[row.argmax()])
            verdicts.append(_Verdict(index, study.target[index], label, row.max(), model))

    labels = sorted(study.labels)
    true, predicted = [v.true for v in verdicts], [v.predicted for v in verdicts]
    precision, recall, f1, sizes = precision_recall_fscore_support(
        true, predicted, labels=labels, zero_division=np.nan
    )
    rows = [
        [label, *map(figure, scores), f"{size:.0f}"]
        for label, *scores, size in zip(labels, precision, recall, f1, sizes, strict=True)
    ]
    return Findings(
        score=f"Balanced accuracy: {np.nanmean(recall):.1%} (chance is {1 / len(labels):.1%})",
        method=method,
        by_label=Table(["label", "precision", "recall", "F1", "samples"], rows),
        labels=labels,
        confusion=confusion_matrix(true, predicted, labels=labels),
        unit="Samples",
        find_suspects=partial(_find_suspects, study, trainer),
        explanations=[_explain(study, verdict) for verdict in _worth_explaining(verdicts)],
    )


def _find_suspects(study: Study, trainer: _Trainer) -> Table:
    found = suspect_samples(trainer.fit(np.arange(len(study.data))))
    rows = [
        [name_of(study.data[index]), _REASONS[reason], str(label), str(suggestion)]
        for index, reason, label, suggestion in zip(
            found.indices, found.reasons, found.labels, found.suggestions, strict=True
        )
    ]
    return Table(["sample", "doubt", "its label", "most probable label"], rows)


def _worth_explaining(verdicts: Sequence[_Verdict]) -> list[_Verdict]:
    """Choose the surest mistakes, and then the surest right answer for each of some classes."""
    surest_first = sorted(verdicts, key=lambda verdict: verdict.probability, reverse=True)
    mistakes = [verdict for verdict in surest_first if verdict.predicted != verdict.true]
    right: dict[str, _Verdict] = {}
    for verdict in surest_first:
        if verdict.predicted == verdict.true:
            right.setdefault(verdict.true, verdict)
    return [*mistakes[: _N_EXPLANATIONS // 2], *right.values()][:_N_EXPLANATIONS]


def _explain(study: Study, verdict: _Verdict) -> Explanation:
    sample = study.data[verdict.sample]
    if verdict.predicted == verdict.true:
        outcome = f"rightly called “{verdict.true}”"
    else:
        outcome = f"labelled “{verdict.true}”, but called “{verdict.predicted}”"
    draw: Callable[..., Display] = ProbabilityMapDisplay.from_estimator
    if study.kind == "image":
        draw = LatentPoseDisplay.from_estimator
    return Explanation(
        caption=f"{name_of(sample)}: {outcome} ({verdict.probability:.0%})",
        draw=partial(draw, verdict.model, sample),
    )
