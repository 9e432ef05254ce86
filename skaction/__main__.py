"""``python -m skaction``."""

import sys

from skaction._cli import main

if __name__ == "__main__":
    sys.exit(main())
