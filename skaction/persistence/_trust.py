"""Which of scikit-learn's types a file may hold without `trusted`, and the checks on them."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

# What the usual wrappers hold, beyond the types that skops trusts.
_WRAPPER_PARTS = re.compile(
    r"sklearn\.calibration\._(CalibratedClassifier|SigmoidCalibration|TemperatureScaling)"
    r"|sklearn\.model_selection\._split\.(\w+(Fold|Out|Split)|_CVIterableWrapper)"
    r"|sklearn\.model_selection\._search_successive_halving\."
    r"(Halving(Grid|Random)SearchCV|_SubsampleMetaSplitter)"
    r"|sklearn\.metrics\._scorer\._(Passthrough|Multimetric|Curve)?Scorer"
    r"|sklearn\.metrics\._(classification|ranking)\.([a-z]\w+_(score|loss)|matthews_corrcoef)"
    r"|sklearn\.utils\._metadata_requests\.(Method)?MetadataRequest"
    r"|sklearn\.utils\._bunch\.Bunch|sklearn\.tree\._tree\.Tree"
    r"|numpy\.dtype|scipy\.sparse\._csr\.csr_matrix"
)


class UntrustedTypeError(Exception):
    """A model holds types that can be loaded only on request."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(", ".join(names))


def full_name(kind: type | Callable | str) -> str:
    """Return the module and name of a type or function."""
    return kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"


def load_with_skops(content: bytes, trusted: set[str]) -> Any:
    """Return the object in a skops archive, if every type in it is trusted."""
    import skops.io

    names = skops.io.get_untrusted_types(data=content)
    if unknown := [n for n in names if n not in trusted and not _WRAPPER_PARTS.fullmatch(n)]:
        raise UntrustedTypeError(unknown)
    return skops.io.loads(content, trusted=names)


def make_safe(value: object) -> None:
    """Check or mend one object that skops has loaded."""
    if isinstance(value, Pipeline):
        value.memory = None  # Fitting would load pickles from that folder.
    if full_name(type(value)) == "sklearn.tree._tree.Tree":
        _check_tree(value)
    if "tree_" in getattr(value, "__dict__", {}):
        _check_tree(value.tree_, value.n_features_in_)  # type: ignore[attr-defined]


def _check_tree(tree: Any, n_features: float = np.inf) -> None:
    """scikit-learn follows a tree's indices without checking them."""
    if not 0 < tree.node_count <= tree.capacity:
        raise ValueError("a decision tree has lost nodes")
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    features = tree.feature[splits]
    is_sound = ((children > splits) & (children < tree.node_count)).all()
    if not is_sound or ((features < 0) | (features >= min(tree.n_features, n_features))).any():
        raise ValueError("a decision tree names a node or a column that does not exist")
