"""What the command says: results on standard output, and one line for each problem."""

import re
import sys
import unicodedata

# The library's errors advise on Python's keywords. These are the options that stand for them.
_OPTIONS = [
    (r"(?<!\S)columns=\{'(\w+)': \[?(.*?)\]?\}", r"--column \1=\2"),
    (r"(?<!\S)ignore=\[(.*?)\]", r"--ignore \1"),
    (r"(?<!\S)(kind|groups|videos|root|sheet|encoding|coded|tier|select)=(?=[.,]|$| )", r"--\1"),
    (r"(?<!\S)(kind|groups|videos|root|sheet|encoding|tier)=(?=['\"])", r"--\1 "),
]


def printable(text: object) -> str:
    """Spell out control characters, and the bytes of a file name that are no Unicode."""
    characters = []
    for character in str(text):
        if unicodedata.category(character) in ("Cc", "Cs"):
            character = character.encode("unicode_escape").decode()
        characters.append(character)
    return "".join(characters)


def one_line(message: object) -> str:
    """Return a message without line breaks."""
    return printable(" ".join(line.strip() for line in str(message).splitlines()))


def count(number: int, noun: str) -> str:
    """Return "1 clip" or "2 clips"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


class Console:
    """Writes the command's messages, and counts the files that could not be used."""

    def __init__(self) -> None:
        self.n_bad_files = 0
        self._warned: set[str] = set()

    def say(self, text: str = "") -> None:
        """Print a line of the result."""
        encoding = sys.stdout.encoding or "utf-8"
        print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)

    def warn(self, message: object) -> None:
        """Print a warning, once, however many folds raise it."""
        if str(message) not in self._warned:
            self._warned.add(str(message))
            self._complain("warning", message)

    def bad_file(self, message: object) -> None:
        """Report a file that the work goes on without."""
        self.n_bad_files += 1
        self._complain("bad file", message)

    def error(self, error: Exception) -> None:
        """Report what ended the work."""
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}."
        elif isinstance(error, ValueError | TypeError | OSError | ImportError):
            message = str(error)
        else:
            message = f"{type(error).__name__}: {error} (--traceback shows where)"
        self._complain("error", message)

    @staticmethod
    def _complain(heading: str, message: object) -> None:
        text = one_line(message)
        for keyword, option in _OPTIONS:
            text = re.sub(keyword, option, text)
        print(f"skaction: {heading}: {text}", file=sys.stderr)
