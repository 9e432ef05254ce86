"""``skaction evaluate``."""

from argparse import Namespace
from functools import partial

from skaction._cli.console import Console, printable
from skaction._cli.files import check_output
from skaction._cli.findings import Table
from skaction._cli.report import write_report
from skaction._cli.sample_scores import evaluate_samples
from skaction._cli.study import load_study, on_readable
from skaction._cli.timeline_scores import evaluate_timelines


def run(args: Namespace, console: Console) -> None:
    """Print the default model's score on samples that it has not seen."""
    if args.folds < 2:
        raise ValueError(f"--folds must be at least 2, got {args.folds}.")
    study = load_study(args, console)
    if args.report:
        check_output(args.report, study.inputs, [".html", ".htm"])
    evaluate = evaluate_timelines if study.kind == "timeline" else evaluate_samples
    findings = on_readable(partial(evaluate, args=args), study, args, console)
    if console.n_bad_files:
        findings.method.append(f"Left out because they cannot be read: {console.n_bad_files}.")

    for line in [*findings.method, "", *_aligned(findings.by_label), "", findings.score]:
        console.say(line)
    if args.report:
        write_report(findings, args.data, args.report, console)
        console.say(f"Wrote {args.report}.")


def _aligned(table: Table) -> list[str]:
    """Return a table's lines, with the labels flush left and the numbers flush right."""
    rows = [[printable(cell) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for label, *numbers in rows:
        cells = [number.rjust(width) for number, width in zip(numbers, widths[1:], strict=True)]
        lines.append("  ".join([label.ljust(widths[0]), *cells]))
    return lines
