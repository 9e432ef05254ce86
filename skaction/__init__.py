"""Human action recognition as scikit-learn estimators."""

import lazy_loader

__version__ = "0.1.0"

# Each name in __init__.pyi is imported on first use, so that a program pays for one system only.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
