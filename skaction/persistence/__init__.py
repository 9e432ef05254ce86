"""Save and load fitted models, in a format that runs no code."""

from skaction.persistence._files import FORMAT_VERSION, load_model, save_model

__all__ = ["FORMAT_VERSION", "load_model", "save_model"]
