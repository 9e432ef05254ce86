"""Which samples to test together, and the sentences that say so."""

from collections import Counter

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from skaction._cli.study import Study

Folds = list[tuple[np.ndarray, np.ndarray]]

NO_GROUPS = (
    "No groups were given. If a person or a place appears in several files, this score is too "
    "high for new ones: say who is in each file with --groups."
)


def make_folds(study: Study, most: int) -> tuple[Folds, list[str]]:
    """Return the indices to train on and to test in each fold, and a description."""
    method = [f"{study.describe()}."]
    folds = None
    if study.split is not None and len(set(study.split)) > 1:
        folds, sentence = _own_split(study, study.split)
        method.append(sentence)
    if folds is None:
        folds = _cross_validation(study, most)
        method.append(f"Cross-validation in {len(folds)} folds.")
    if study.has_groups:
        method.append("Each group was tested by a model that had seen nothing of it.")
    else:
        method.append(NO_GROUPS)
    unlearned: set[str] = set()
    for train, test in folds:
        unlearned |= study.take(test).labels - study.take(train).labels
    if unlearned:
        method.append(f"{sorted(unlearned)} had to be tested with no example left to learn from.")
    return folds, method


def _own_split(study: Study, split: np.ndarray) -> tuple[Folds | None, str]:
    is_training = np.array(["train" in str(name).lower() for name in split])
    train, test = np.flatnonzero(is_training), np.flatnonzero(~is_training)
    if len(train) == 0 or len(test) == 0:
        return None, 'The splits are not used, because they are not "train" and others.'
    if shared := set(study.groups[train].tolist()) & set(study.groups[test].tolist()):
        return None, f"The splits are not used, because {min(shared)!r} is on both sides."
    return [(train, test)], f"Trained on the training split, and tested on the other {len(test)}."


def _cross_validation(study: Study, most: int) -> Folds:
    n_groups = len(set(study.groups))
    if n_groups < 2:
        raise ValueError(f"Two groups are needed, and all samples are of {study.groups[0]}.")
    if study.kind == "timeline":
        return list(GroupKFold(min(most, n_groups)).split(study.data, groups=study.groups))
    label, fewest = Counter(study.target).most_common()[-1]
    if fewest < 2:
        raise ValueError(f"Each class needs two samples to be scored, and {label!r} has one.")
    splitter = StratifiedGroupKFold(min(most, n_groups, fewest), shuffle=True, random_state=0)
    folds = splitter.split(study.data, study.target, study.groups)
    return [(train, test) for train, test in folds if len(test)]
