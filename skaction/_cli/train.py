"""``skaction train``."""

from argparse import Namespace

from skaction._cli.console import Console
from skaction._cli.files import check_output
from skaction._cli.models import fit, make_model, set_everywhere
from skaction._cli.study import Study, load_study, on_readable
from skaction.persistence import save_model


def run(args: Namespace, console: Console) -> None:
    """Fit the default model on all of DATA, and save it."""
    study = load_study(args, console)
    check_output(args.output, study.inputs)
    if study.split is not None and len(splits := sorted(set(study.split.tolist()))) > 1:
        console.warn(f"The model learns from all of the splits {splits}.")

    def train(readable: Study) -> None:
        model = fit(make_model(readable.kind, args), readable)
        # These belong to this run, and not to whoever loads the file.
        set_everywhere(model, "n_jobs", None)
        set_everywhere(model, "verbose", 0)
        save_model(model, args.output)
        console.say(f"Learned from {readable.describe()}. Wrote {args.output}.")

    on_readable(train, study, args, console)
