"""Which joints a body has, and how they group into a tree of parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

# (x0, y0, x1, y1) as shares of the picture, for a person who faces the camera.
_REGIONS = {
    "upper body": (0.25, 0.12, 0.75, 0.55),
    "legs": (0.2, 0.45, 0.8, 0.92),
    "left arm": (0.45, 0.2, 0.9, 0.55),
    "right arm": (0.1, 0.2, 0.55, 0.55),
}
_SIDES = ("left", "right")


@dataclass(frozen=True)
class Skeleton:
    """A layout of joints, grouped into parts that form a tree.

    `Skeleton.lsp()` and `Skeleton.coco()` are chosen by themselves for 14 and 17 joints.
    Wherever a joint is expected, its name or its index will do.

    Parameters
    ----------
    joints : sequence of str
        Names, in the order of the `joints` array given to `fit`.
    pairs : sequence of (joint, joint)
        The (left, right) joints that change places in a mirror.
    parts : dict of str to sequence of joints
        Each part's joints. Parts may share joints.
    tree : sequence of (str, str), default=None
        (parent, child) pairs of parts. `None` is a star around the first part.
    limbs : sequence of (joint, joint), default=()
        The lines to draw.
    regions : dict of str to (x0, y0, x1, y1), default=None
        Where each part usually lies, as shares of the picture. Only a part that has no
        annotated joints needs one.

    Examples
    --------
    >>> from skaction import Skeleton
    >>> Skeleton(
    ...     joints=["head", "neck", "left hand", "right hand"],
    ...     pairs=[("left hand", "right hand")],
    ...     parts={"head": ["head", "neck"], "hands": ["neck", "left hand", "right hand"]},
    ... ).parents
    (-1, 0)
    """

    joints: Sequence[str]
    pairs: Sequence[Sequence[Any]]
    parts: Mapping[str, Sequence[Any]]
    tree: Sequence[Sequence[str]] | None = None
    limbs: Sequence[Sequence[Any]] = ()
    regions: Mapping[str, Sequence[float]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "joints", tuple(self.joints))
        if len(set(self.joints)) != len(self.joints):
            raise ValueError(f"The names of joints must differ, got {self.joints}.")
        if not self.parts or not all(len(joints) for joints in self.parts.values()):
            raise ValueError("A skeleton needs at least one part, and each part a joint.")
        root, *others = self.parts
        tree = [(root, name) for name in others] if self.tree is None else self.tree
        for name, value in {
            "pairs": tuple(map(self._indices, self.pairs)),
            "parts": {name: self._indices(joints) for name, joints in self.parts.items()},
            "tree": tuple(map(tuple, tree)),
            "limbs": tuple(map(self._indices, self.limbs)),
            "regions": {name: tuple(box) for name, box in (self.regions or {}).items()},
        }.items():
            object.__setattr__(self, name, value)
        paired = [joint for pair in self.pairs for joint in pair]
        if len(set(paired)) != len(paired) or any(len(p) != 2 for p in (*self.pairs, *self.limbs)):
            raise ValueError("Pairs and limbs have two joints each, and pairs share none.")
        for name, box in (self.regions or {}).items():
            is_box = len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1
            if name not in self.parts or not is_box:
                raise ValueError(f"regions maps a part to a box in 0..1, got {name!r}: {box}.")
        if len(tree) != len(others) or len(root_first(self.parents)) != len(self.parts):
            raise ValueError(f"tree must join all of {list(self.parts)} without a cycle: {tree}.")

    def _indices(self, joints: Sequence[Any]) -> tuple[int, ...]:
        index: dict[Any, int] = {k: i for i, name in enumerate(self.joints) for k in (name, i)}
        for joint in joints:
            if joint not in index:
                raise ValueError(f"{joint!r} is not one of the joints {self.joints}.")
        return tuple(index[joint] for joint in joints)

    @property
    def parents(self) -> tuple[int, ...]:
        """Index of each part's parent; -1 for the root."""
        index = {name: i for i, name in enumerate(self.parts)}
        parent_of = {child: parent for parent, child in self.tree or ()}
        for name in (*parent_of, *parent_of.values()):
            if name not in index:
                raise ValueError(f"tree names {name!r}, which is not one of {list(index)}.")
        return tuple(index[parent_of[name]] if name in parent_of else -1 for name in index)

    @classmethod
    def lsp(cls) -> "Skeleton":
        """Return the paper's star of four parts on the 14 joints of Leeds Sports Pose."""
        joints = []
        for limb in (("ankle", "knee", "hip"), ("wrist", "elbow", "shoulder")):
            joints += [f"right {j}" for j in limb] + [f"left {j}" for j in limb[::-1]]
        limbs = [("neck", "head top"), ("neck", "left shoulder"), ("neck", "right shoulder")]
        return cls._person([*joints, "neck", "head top"], ["neck", "head top"], limbs)

    @classmethod
    def coco(cls) -> "Skeleton":
        """Return the paper's star of four parts on the 17 joints of COCO."""
        paired = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        joints = ["nose", *(f"{side} {joint}" for joint in paired for side in _SIDES)]
        limbs = [("left shoulder", "right shoulder")]
        for side in _SIDES:
            limbs += [("nose", f"{side} eye"), (f"{side} eye", f"{side} ear")]
            limbs += [(f"{side} ear", f"{side} shoulder")]
        return cls._person(joints, ["nose", "left ear", "right ear"], limbs)

    @classmethod
    def _person(cls, joints: list[str], head: list[str], limbs: list[Any]) -> "Skeleton":
        def named(sides: Sequence[str], *names: str) -> list[str]:
            return [f"{side} {name}" for side in sides for name in names]

        for side in _SIDES:
            chain = named([side], "wrist", "elbow", "shoulder", "hip", "knee", "ankle")
            limbs = [*limbs, *pairwise(chain)]
        return cls(
            joints=joints,
            pairs=[(j, j.replace("left", "right")) for j in joints if j.startswith("left")],
            parts={
                "upper body": head + named(_SIDES, "shoulder", "hip"),
                "legs": named(_SIDES, "hip", "knee", "ankle"),
                "left arm": named(["left"], "shoulder", "elbow", "wrist"),
                "right arm": named(["right"], "shoulder", "elbow", "wrist"),
            },
            limbs=[*limbs, ("left hip", "right hip")],
            regions=_REGIONS,
        )


def root_first(parents: Sequence[int]) -> list[int]:
    """Order the parts that hang from the first root so that a parent precedes its children."""
    order = [part for part, parent in enumerate(parents) if parent < 0][:1]
    for parent in order:
        order.extend(part for part, its_parent in enumerate(parents) if its_parent == parent)
    return order


def swap_sides(joints: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Return `joints` (..., n_joints, 2) with each left and right exchanged."""
    order = np.arange(joints.shape[-2])
    for left, right in skeleton.pairs:
        order[[left, right]] = right, left
    return joints[..., order, :]


def mirror_joints(joints: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Return joints (..., n_joints, 2), as shares of a picture, in its mirror image."""
    return swap_sides(joints, skeleton) * [-1, 1] + [1, 0]


def face_camera(joints: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    """Name each person's sides as if they faced the camera.

    A body looks much the same from the front and from behind, so poses that differ only
    in those names belong in one poselet.
    """
    left, right = np.array(skeleton.pairs, dtype=int).reshape(-1, 2).T
    is_turned = np.nansum(joints[:, left, 0] - joints[:, right, 0], axis=1) < 0
    return np.where(is_turned[:, None, None], swap_sides(joints, skeleton), joints)


def check_joints(joints: Any, n_samples: int, skeleton: Skeleton | None) -> tuple[Any, Skeleton]:
    """Return joints as floats (n_samples, n_joints, 2), NaN where unknown, and their skeleton."""
    if joints is None:
        skeleton = skeleton or Skeleton.lsp()
        return np.full((n_samples, len(skeleton.joints), 2), np.nan), skeleton
    if not hasattr(joints, "__len__") or len(joints) != n_samples:
        found = len(joints) if hasattr(joints, "__len__") else repr(joints)
        raise ValueError(f"joints needs one entry for each of {n_samples} samples, got {found}.")
    given = {i: entry for i, entry in enumerate(joints) if entry is not None}
    if not given:
        return check_joints(None, n_samples, skeleton)

    out = None
    for i, entry in given.items():
        try:
            points = np.array(entry, dtype=float)
            skeleton = skeleton or _usual_skeleton(points)
            points = _check_points(points, len(skeleton.joints))
        except (TypeError, ValueError) as error:
            raise ValueError(f"Sample {i}: {error}") from None
        if out is None:
            out = np.full((n_samples, *points.shape), np.nan)
        out[i] = points
    assert skeleton is not None
    return out, skeleton


def has_part(joints: np.ndarray, part: Sequence[int]) -> np.ndarray:
    """Tell which samples have at least half of a part's joints."""
    return 2 * np.isfinite(joints[:, list(part), 0]).sum(axis=1) >= len(part)


def mirror_parts(skeleton: Skeleton) -> np.ndarray:
    """Return the index of the part that each becomes in a mirror: its own, unless it has a twin."""
    other_side = {}
    for left, right in skeleton.pairs:
        other_side[left], other_side[right] = right, left
    parts, twins = [set(joints) for joints in skeleton.parts.values()], []
    for index, joints in enumerate(parts):
        mirrored = {other_side.get(joint, joint) for joint in joints}
        has_twin = mirrored != joints and parts.count(mirrored) == parts.count(joints) == 1
        twins.append(parts.index(mirrored) if has_twin else index)
    return np.array(twins)


def part_names(skeleton: Skeleton, joints: np.ndarray) -> tuple[str, ...]:
    """Name the parts. One that no joints have taught may lie anywhere, so it gets a number."""
    return tuple(
        name if has_part(joints, part).any() else f"part {number}"
        for number, (name, part) in enumerate(skeleton.parts.items(), start=1)
    )


def check_supervision(joints: np.ndarray, skeleton: Skeleton) -> str:
    """Say whether joints place the parts of all, some or none of the samples."""
    is_placed = np.array([has_part(joints, part) for part in skeleton.parts.values()])
    for name, placed in zip(skeleton.parts, is_placed, strict=True):
        if not placed.any() and name not in (skeleton.regions or {}):
            raise ValueError(f"The part {name!r} has no joints, nor a region in the skeleton.")
    if is_placed.all():
        return "joints"
    return "partial" if is_placed.any() else "appearance"


def _usual_skeleton(points: np.ndarray) -> Skeleton:
    if points.ndim != 2 or len(points) not in (14, 17):
        raise ValueError(
            f"joints have the shape {points.shape}. Give (14, 2) in LSP's order, (17, 2) or "
            "(17, 3) in COCO's, or describe the layout with skeleton=Skeleton(...)."
        )
    return Skeleton.lsp() if len(points) == 14 else Skeleton.coco()


def _check_points(points: np.ndarray, n_joints: int) -> np.ndarray:
    if points.shape == (14, 3) and n_joints == 14:
        raise ValueError(
            "14 joints with a third column are refused, because LSP's two releases give that "
            "column opposite meanings. Pass joints[..., :2], with NaN where a joint is unknown."
        )
    if points.shape not in ((n_joints, 2), (n_joints, 3)):
        raise ValueError(f"joints have the shape {points.shape}, expected ({n_joints}, 2).")
    if np.isinf(points).any():
        raise ValueError("joints contain infinity. Use NaN where a joint is unknown.")
    is_unknown = np.isnan(points).any(axis=1) | (points[:, 2:] == 0).any(axis=1)
    return np.where(is_unknown[:, None], np.nan, points[:, :2])
