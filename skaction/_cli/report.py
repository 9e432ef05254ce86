"""One HTML page that needs no other file, no script and no network."""

import base64
import html
import io
from importlib.util import find_spec

from skaction._cli.console import Console, printable
from skaction._cli.findings import Explanation, Findings, Table
from skaction.display._style import pyplot
from skaction.io._atomic import atomic_write

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem;
       color: #1a1a1a; background: white; overflow-wrap: break-word }
h1 { font-size: 1.3rem; font-weight: normal }
h2 { margin-top: 2.5rem }
.score { font-size: 1.6rem; font-weight: bold }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
.confusion td, .confusion thead th { text-align: center }
figure { margin: 0 0 2rem }
img { max-width: 100% }
</style>"""
_NO_MATPLOTLIB = "Explanations need the plot extra: pip install matplotlib"


def write_report(findings: Findings, title: str, path: str, console: Console) -> None:
    """Write the score, the confusion matrix, the suspect samples and some explanations."""
    parts = [
        _HEAD,
        _element("title", f"skaction: {title}"),
        _element("h1", f"Evaluation of {title}"),
        f'<p class="score">{_escape(findings.score)}</p>',
        _element("p", " ".join(findings.method)),
        _table(findings.by_label),
        _element("h2", "Confusion matrix"),
        _element("p", f"{findings.unit}, by true label (row) and predicted label (column)."),
        _confusion(findings),
        _element("h2", "Suspect samples"),
        _suspects(findings.find_suspects()),
        _element("h2", "Explanations"),
    ]
    if find_spec("matplotlib") is None:
        console.warn(_NO_MATPLOTLIB)
        parts.append(_element("p", _NO_MATPLOTLIB))
    else:
        parts.append(_element("p", "Each is by a model that had not seen the sample."))
        parts += [_figure(explanation) for explanation in findings.explanations]
    with atomic_write(path) as file:
        file.write("\n".join([*parts, "</html>\n"]).encode())


def _escape(text: str) -> str:
    return html.escape(printable(text))


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_escape(text)}</{tag}>"


def _grid(header: list[str], rows: list[list[str]], style: str = "") -> str:
    """Return a table, from the text of its header and the markup of its cells."""
    head = "".join(_element("th", text) for text in header)
    body = "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    return (
        f'<div class="scroll {style}"><table>\n<thead><tr>{head}</tr></thead>\n'
        f"<tbody>\n{body}\n</tbody></table></div>"
    )


def _table(table: Table) -> str:
    return _grid(table.header, [[_element("td", text) for text in row] for row in table.rows])


def _confusion(findings: Findings) -> str:
    rows = []
    for label, amounts in zip(findings.labels, findings.confusion, strict=True):
        cells = [_element("th", label)]
        for amount in amounts:
            share = amount / amounts.sum() if amount else 0.0
            shade = f"background: rgba(86, 180, 233, {share:.2f})"
            cells.append(f'<td style="{shade}">{round(amount, 1):.10g}</td>')
        rows.append(cells)
    return _grid(["", *findings.labels], rows, "confusion")


def _suspects(suspects: Table) -> str:
    if not suspects.rows:
        return _element("p", "No sample looks empty, unusual or mislabelled.")
    return _element("p", "Look at these, and correct any label that is wrong.") + _table(suspects)


def _figure(explanation: Explanation) -> str:
    plt = pyplot()
    plt.switch_backend("agg")  # No window opens.
    try:
        figure = explanation.draw().figure_
    except ValueError as error:  # As for a clip in which nothing moves.
        return _element("p", f"{explanation.caption}. There is no picture: {error}")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    plt.close(figure)
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    caption = _escape(explanation.caption)
    return (
        f'<figure><figcaption>{caption}</figcaption><img src="{source}" alt="{caption}"></figure>'
    )
