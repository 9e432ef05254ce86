"""Files and arrays to pixels: the one reading path behind every estimator."""

from skaction.io._decode import DamagedVideoError
from skaction.io._frames import FrameConverter
from skaction.io._image import Crop, crop_person, read_image
from skaction.io._limits import check_output_size
from skaction.io._resample import Resampler
from skaction.io._samples import Clip, Person
from skaction.io._timed import TimedFrames
from skaction.io._track import Track
from skaction.io._unreadable import find_unreadable
from skaction.io._validation import check_clips, check_images
from skaction.io._video import FrameReader, read_video

__all__ = [
    "Clip",
    "Crop",
    "DamagedVideoError",
    "FrameConverter",
    "FrameReader",
    "Person",
    "Resampler",
    "TimedFrames",
    "Track",
    "check_clips",
    "check_images",
    "check_output_size",
    "crop_person",
    "find_unreadable",
    "read_image",
    "read_video",
]
