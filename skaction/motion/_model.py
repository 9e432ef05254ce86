"""What timelines and inspection may ask of a fitted video model."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import softmax

from skaction._model import Steps, find_steps
from skaction._types import ClipLike
from skaction.io import Clip
from skaction.io._validation import MIN_SIDE, check_clip
from skaction.motion._analysis import Analysis
from skaction.motion._cells import Cells, Forest
from skaction.motion._classifier import HistogramBayesClassifier
from skaction.motion._context import count_motion_groups, make_layout
from skaction.motion._field import Appearance
from skaction.motion._scorer import Scorer, Seen
from skaction.motion._settings import Settings
from skaction.motion._training import TrainingClips
from skaction.motion._transformer import MotionEnergyTransformer


@dataclass(frozen=True, eq=False)
class VideoModel:
    """The fitted parts of a video Pipeline. A later `fit` of the Pipeline does not change them."""

    steps: Steps[MotionEnergyTransformer, HistogramBayesClassifier]
    analysis: Analysis
    classes: np.ndarray
    activities: np.ndarray
    mirrored_classes: np.ndarray
    cells: Cells
    scorer: Scorer
    training_clips: TrainingClips

    @classmethod
    def inside(cls, model: BaseEstimator) -> "VideoModel":
        """Return the parts of a Pipeline, also inside a wrapper, or raise a `TypeError`."""
        steps = find_steps(model, MotionEnergyTransformer, HistogramBayesClassifier)
        analysis, classifier = steps.transformer.analysis(), steps.classifier
        if classifier.layout_ is None or classifier.layout_.settings != analysis.settings:
            raise ValueError(
                "The transformer's parameters have changed since the model was fitted."
            )
        return cls(
            steps=steps,
            analysis=analysis,
            classes=steps.classes,
            activities=classifier.activity_,
            mirrored_classes=classifier.mirrored_classes_,
            cells=classifier.cells_,
            scorer=classifier.scorer_,
            training_clips=classifier.training_clips_,
        )

    @property
    def settings(self) -> Settings:
        return self.analysis.settings

    @property
    def n_motion_cells(self) -> int:
        """How many of the first cells tell how something moves. The rest tell its outline."""
        if isinstance(self.cells, Forest):
            return self.cells.axes[: count_motion_groups(self.settings)].size
        return self.cells.n_cells

    def as_clip(self, sample: ClipLike) -> Clip:
        """Return the clip that reaches the transformer when the model is given `sample`."""
        (clip,) = self.steps.prepare([sample])
        return check_clip(clip, MIN_SIDE)

    def cells_of(self, measures: np.ndarray) -> np.ndarray:
        """Return the cells (n_trees, n_points) of points, from the measures that a step has."""
        return self.cells.apply(measures, make_layout(self.settings).units)

    def clip_probabilities(self, counts: csr_matrix, appearance: Appearance | None) -> np.ndarray:
        """Return the probabilities of a stretch, from its summed counts and mean appearance."""
        return softmax(self.scorer.clip_logits(Seen(counts, [appearance])))[0]
