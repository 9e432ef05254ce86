"""The files that a table's rows name."""

import os
from pathlib import Path

from skaction.io._file_names import FileFinder, as_path
from skaction.io._sheet import TableLike
from skaction.io._table import Table


def read_paths(table: Table, source: TableLike, root: str | os.PathLike[str] | None) -> list[str]:
    """Return each row's path, from `root` or else from the table's own folder."""
    own_folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
    finder = FileFinder(own_folder if root is None else root)
    paths = []
    for row in table.rows:
        name = row.text("path")
        # The table's own folder may hold anything, so it is searched only for a bare id.
        if root is None and Path(name).suffix:
            paths.append(str(as_path(own_folder, name)))
        else:
            with row.reading("path"):
                paths.append(finder.locate(name))
    return paths
