"""How far a photo model can be trusted: on altered photos, in its evidence, on unknown actions.

    python examples/benchmarks/still_trust.py defaults altered evidence unknown suspects

The first argument is a model of still.py. All of this is on the split of `stanford8`.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import protocols
from PIL import Image, ImageFilter
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import Pipeline
from still import make_model

from skaction import Person
from skaction.inspection import evidence_maps, suspect_samples
from skaction.io import read_image

DATA = protocols.load("stanford8")
PEOPLE = np.array([Person(*sample) for sample in zip(DATA.paths, DATA.boxes, strict=True)])
TRAIN, TEST = DATA.protocols["split"][0]
# Shares of the photo's height and width to add: (above, below), (left, right).
MARGINS = {"off-centre": ((0, 0), (1, 0)), "at half size": ((0.5, 0.5), (0.5, 0.5))}


def enlarge(photo: np.ndarray, margins: tuple, filling: str) -> np.ndarray:
    """Surround a photo with its repeated edge, its reflection, or itself, large and blurred."""
    widths = np.multiply(margins, np.array(photo.shape[:2])[:, None]).astype(int)
    framed = np.pad(photo, [*widths, (0, 0)], "edge" if filling == "blur" else filling)
    if filling != "blur":
        return framed
    backdrop = (
        Image.fromarray(photo).resize(framed.shape[1::-1]).filter(ImageFilter.GaussianBlur(8))
    )
    backdrop.paste(Image.fromarray(photo), tuple(widths[::-1, 0].tolist()))
    return np.array(backdrop)


def grey(photo: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(photo).convert("L"))


def altered(model: Pipeline) -> None:
    """Print the points lost, without boxes, against the same photos unaltered."""

    def accuracy(alter: Callable[[np.ndarray], np.ndarray]) -> float:
        labels = []
        for some in np.array_split(TEST, 20):
            labels.extend(model.predict([alter(read_image(DATA.paths[i])) for i in some]))
        return 100 * balanced_accuracy_score(DATA.y[TEST], labels)

    plain = accuracy(np.asarray)
    print(f"without boxes {plain:.1f}; lost in grey {plain - accuracy(grey):.1f}")
    boxed = [Person(grey(read_image(DATA.paths[i])), DATA.boxes[i]) for i in TEST]
    both = [balanced_accuracy_score(DATA.y[TEST], model.predict(X)) for X in (PEOPLE[TEST], boxed)]
    print(f"with boxes {100 * both[0]:.1f}; lost in grey {100 * (both[0] - both[1]):.1f}")
    for name, margins in MARGINS.items():
        for filling in ("edge", "blur", "reflect"):
            lost = plain - accuracy(partial(enlarge, margins=margins, filling=filling))
            print(f"lost {name}, filled with {filling}: {lost:.1f}")
    uncropped = model.predict(np.array(protocols.load("stanford8_whole").paths)[TEST])
    print(f"lost uncropped: {plain - 100 * balanced_accuracy_score(DATA.y[TEST], uncropped):.1f}")


def evidence(model: Pipeline) -> None:
    """Blank the fifth of every third test photo that has the most evidence, or the least."""
    photos = [read_image(DATA.paths[i]) for i in TEST[::3]]
    maps = evidence_maps(model, photos)
    for name, sign in (("most", 1), ("least", -1)):
        blanked = []
        for photo, values in zip(photos, sign * maps.evidence, strict=True):
            mask = Image.fromarray(values > np.quantile(values, 0.8)).resize(photo.shape[1::-1])
            mean_colour = photo.mean(axis=(0, 1)).astype(np.uint8)
            blanked.append(np.where(np.array(mask)[..., None], mean_colour, photo))
        changed = np.mean(model.predict(blanked) != maps.labels)
        print(f"labels changed by blanking the {name} evidence: {changed:.1%}")


def unknown(name: str) -> None:
    """Train on every other class, both ways, and tell its test photos from the rest."""
    noise = np.random.default_rng(0).integers(256, size=(240, 160, 3), dtype=np.uint8)
    for first in (0, 1):
        is_known = np.isin(DATA.y, np.unique(DATA.y)[first::2])
        train = TRAIN[is_known[TRAIN]]
        model = make_model(name).fit(PEOPLE[train], DATA.y[train])
        scores = model.score_samples(PEOPLE[TEST])
        others = model.score_samples([np.full_like(noise, 128), noise])
        print(
            f"from class {first}: AUROC {roc_auc_score(is_known[TEST], scores):.1%}, "
            f"photos below blank and noise: {(scores[:, None] < others).sum(axis=0)}"
        )


def suspects(name: str) -> None:
    """Give one training photo in twenty the next class's label, and look for those."""
    classes, y = np.unique(DATA.y[TRAIN], return_inverse=True)
    y[::20] = (y[::20] + 1) % len(classes)
    listed = suspect_samples(make_model(name).fit(PEOPLE[TRAIN], y)).indices
    print(f"{len(listed)} listed, with {np.sum(listed % 20 == 0)} of {len(y[::20])} wrong labels")


if __name__ == "__main__":
    name, *tasks = sys.argv[1:]
    of_model = {"altered": altered, "evidence": evidence}
    if of_model.keys() & tasks:
        fitted = make_model(name).fit(PEOPLE[TRAIN], DATA.y[TRAIN])
    for task in tasks:
        if task in of_model:
            of_model[task](fitted)
        else:
            {"unknown": unknown, "suspects": suspects}[task](name)
