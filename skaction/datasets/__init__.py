"""Synthetic data, and loaders that turn users' files into `X`, `y` and `groups`."""

from skaction.datasets._coco import load_coco
from skaction.datasets._crossing import make_crossing
from skaction.datasets._folder import load_folder
from skaction.datasets._lsp import load_lsp
from skaction.datasets._recording import make_recording
from skaction.datasets._synthetic import make_gestures, make_stills, make_walking
from skaction.datasets._table import load_table
from skaction.datasets._timelines import load_timelines
from skaction.datasets._tracks import load_tracks
from skaction.datasets._voc import load_voc
from skaction.datasets._weizmann import fetch_weizmann
from skaction.datasets._yolo import load_yolo_pose

__all__ = [
    "fetch_weizmann",
    "load_coco",
    "load_folder",
    "load_lsp",
    "load_table",
    "load_timelines",
    "load_tracks",
    "load_voc",
    "load_yolo_pose",
    "make_crossing",
    "make_gestures",
    "make_recording",
    "make_stills",
    "make_walking",
]
