"""Several people in view: find them, and follow them."""

from skaction.io import Track
from skaction.people._detector import PersonDetector
from skaction.people._files import read_tracks, write_tracks
from skaction.people._search import find_people, track_people

__all__ = ["PersonDetector", "Track", "find_people", "read_tracks", "track_people", "write_tracks"]
