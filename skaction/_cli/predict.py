"""``skaction predict``."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from skaction._cli.arguments import DEFAULT_REJECT
from skaction._cli.console import Console, count, printable
from skaction._cli.files import check_output, list_samples
from skaction._cli.models import CANNOT_REJECT, kind_of, rejecting_step, set_everywhere, set_reject
from skaction._learn.familiarity import UNKNOWN
from skaction._parallel import in_batches
from skaction.io import find_unreadable
from skaction.io._atomic import atomic_write
from skaction.io._cells import escape_formula
from skaction.persistence import load_model
from skaction.timeline import Segmenter
from skaction.timeline._formats._spreadsheet import as_text, as_workbook

_BATCH_SIZE = 64  # Samples whose features are held at a time.
_FIRST_BATCH_SIZE = 4
_DELIMITERS = {".csv": ",", ".tsv": "\t"}

# For each path, its label and the probability, which is "" if the model has none.
Answers = dict[str, tuple[str, float | str]]


def run(args: Namespace, console: Console) -> None:
    """Write a row for each file."""
    model = load_model(args.model)
    kind = kind_of(model)
    if kind == "timeline":
        raise ValueError(f"{args.model} learned from a coded timeline. Use skaction code.")
    if isinstance(model, Segmenter):
        model = model.model
    model = getattr(model, "best_estimator_", model)
    if not is_classifier(model):
        raise ValueError(f"{args.model} holds no classifier.")
    paths = list_samples(args.paths, kind, console)
    check_output(args.output, [args.model, *paths], [*_DELIMITERS, ".xlsx"])
    set_everywhere(model, "n_jobs", args.jobs)
    set_everywhere(model, "verbose", 0)
    _set_reject(model, args.reject, console)

    answers: Answers = {}
    with tqdm(total=len(paths), desc="Files", disable=not args.verbose) as bar:
        for batch in _growing_batches(paths):
            answers.update(_answer_readable(model, batch, kind, args.jobs, console))
            bar.update(len(batch))
    if not answers:
        raise ValueError("No file could be read, so nothing was written.")
    _write(args.output, paths, answers)
    n_unknown = sum(label == UNKNOWN for label, _ in answers.values())
    console.say(
        f"Labelled {count(len(answers), 'file')}, {n_unknown} as unknown. Wrote {args.output}."
    )


def _growing_batches(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield small batches first, so that progress shows early, and then efficient ones."""
    start, size = 0, _FIRST_BATCH_SIZE
    while start < len(paths):
        yield paths[start : start + size]
        start += size
        size = min(2 * size, _BATCH_SIZE)


def _set_reject(model: BaseEstimator, reject: float | None, console: Console) -> None:
    if reject is not None:
        set_reject(model, reject)
    elif (classifier := rejecting_step(model)) is None:
        console.warn(CANNOT_REJECT)
    elif not classifier.reject:
        set_reject(model, DEFAULT_REJECT)


def _answer(model: BaseEstimator, paths: Sequence[str]) -> Answers:
    X = list(paths)
    if isinstance(model, Pipeline) and len(model) > 1:  # So that each file is read once.
        model, X = model[-1], model[:-1].transform(X)
    labels = model.predict(X)
    if not hasattr(model, "predict_proba"):
        return {path: (str(label), "") for path, label in zip(paths, labels, strict=True)}
    probabilities = model.predict_proba(X).max(axis=1)
    return {
        path: (str(label), round(float(probability), 4))
        for path, label, probability in zip(paths, labels, probabilities, strict=True)
    }


def _answer_readable(
    model: BaseEstimator, paths: Sequence[str], kind: str, n_jobs: int, console: Console
) -> Answers:
    """Answer for the files that can be used, and report each of the others."""
    try:
        return _answer(model, paths)
    except (ValueError, OSError) as error:
        problems = find_unreadable(
            paths, kind="image" if kind == "image" else "clip", n_jobs=n_jobs
        )
        if not problems and len(paths) == 1 and paths[0] in str(error):
            problems = {0: str(error).removeprefix("Sample 0: ")}
        if not problems and len(paths) == 1:
            raise  # It is the model's fault, such as a network that is missing.
    for problem in problems.values():
        console.bad_file(problem)
    rest = [path for index, path in enumerate(paths) if index not in problems]
    answers: Answers = {}
    # A file may decode and still not suit the model. Only trying each by itself finds that one.
    for batch in in_batches(rest, _BATCH_SIZE if problems else 1):
        answers.update(_answer_readable(model, batch, kind, n_jobs, console))
    return answers


def _write(table: str, paths: Sequence[str], answers: Answers) -> None:
    suffix = Path(table).suffix.lower()
    rows: list[list] = [["path", "label", "probability"]]
    for path in paths:
        label, probability = answers.get(path, ("", ""))
        texts = [printable(path), printable(label)]
        if suffix in _DELIMITERS:
            texts = [escape_formula(text) for text in texts]
        rows.append([*texts, probability])
    with atomic_write(table) as file:
        if suffix in _DELIMITERS:
            file.write(as_text(rows, _DELIMITERS[suffix]))
        else:
            file.write(as_workbook(rows))
