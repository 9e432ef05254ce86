"""Score skaction on your own photos or clips, sorted into one folder per class.

python examples/cross_validate.py my_clips --groups "^[^_]+" --save model.skops
"""

import argparse
import sys
from collections import Counter

import numpy as np
from sklearn.metrics import balanced_accuracy_score, classification_report
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import skaction
from skaction.datasets import load_folder
from skaction.io import find_unreadable


def cross_validate(args: argparse.Namespace) -> None:
    found = load_folder(args.folder, kind=args.kind, groups=args.groups)
    if problems := find_unreadable(found.data, kind=found.kind, n_jobs=args.jobs):
        print(f"Left out {len(problems)} files:", *problems.values(), sep="\n  ", file=sys.stderr)
    keep = [index for index in range(len(found.data)) if index not in problems]
    X, y, groups = np.array(found.data)[keep], found.target[keep], found.groups[keep]

    sizes = Counter(y.tolist())
    n_folds = min(args.folds, len(set(groups)), *sizes.values())
    if n_folds < 2 or len(sizes) < 2:
        raise ValueError(f"Two groups, and two classes of two samples each, are needed: {sizes}.")
    print(f"{len(X)} {found.kind}s, {len(sizes)} classes, {n_folds} folds")
    if args.groups is None:
        print("If one person appears in several files, pass --groups or the score is too high.")
    cv = StratifiedGroupKFold(n_folds, shuffle=True, random_state=0)

    settings = {"n_jobs": args.jobs, "random_state": 0}
    if found.kind == "clip":
        model = make_pipeline(
            skaction.MotionEnergyTransformer(n_jobs=args.jobs),
            skaction.HistogramBayesClassifier(**settings),
        )
        # This transformer learns nothing, so each clip is read once for all folds.
        predicted = cross_val_predict(model[1], model[0].transform(X), y, groups=groups, cv=cv)
    else:
        model = make_pipeline(
            skaction.PoseletBank(**settings), skaction.LatentPoseClassifier(**settings)
        )
        predicted = cross_val_predict(model, X, y, groups=groups, cv=cv)
    print(classification_report(y, predicted, zero_division=0))
    print(f"Balanced accuracy: {balanced_accuracy_score(y, predicted):.1%}")

    if args.save:
        skaction.save_model(model.fit(X, y), args.save)
        print(f"Fitted on all samples and saved to {args.save}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="the folder that holds one folder per class")
    parser.add_argument("--kind", choices=["image", "clip"], help="default: by the files")
    parser.add_argument("--groups", help="regular expression that finds the person in a file name")
    parser.add_argument("--folds", type=int, default=5, help="at most this many (default: 5)")
    parser.add_argument("--jobs", type=int, default=-1, help="cores to use (default: all)")
    parser.add_argument("--save", metavar="FILE", help="also fit on everything and save the model")
    try:
        cross_validate(parser.parse_args())
    except (ValueError, OSError) as error:
        sys.exit(str(error))
