import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skaction._cli import train
from skaction._cli.arguments import make_parser

ROOT = Path(__file__).parent.parent.parent


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nowhere -o m", "nowhere: No such file or folder"),
        ("train a.mp4 -o m", "has no labels"),
        ("train clips -o nowhere/m", "There is no folder"),
        ("train clips -o clips", "is a folder"),
        ("train clips -o clips/circle/p0_take.mp4", "is an input"),
        ("train clips --ignore circle -o m", "At least two classes"),
        ("train clips --groups ( -o m", "no regular expression"),
        ("train clips --groups zzz -o m", "--groups 'zzz' finds nothing"),
        ("train clips --coded 0 9 -o m", "--coded does not apply to a folder"),
        ("train . -o m", "--ignore 'a.mp4'"),
        ("train t.csv -o ./t.csv", "is an input"),
        ("train t.csv -o link.mp4", "is an input"),
        ("evaluate t.csv --report t.csv", "is an input"),
        ("evaluate clips --folds 1", "--folds must be at least 2"),
        ("predict t.csv a.mp4 -o out.csv", "t.csv"),
        ("predict model a.mp4 -o model", "is an input"),
        ("predict model a.mp4 -o out.doc", "The extension must be"),
        ("predict model a.mp4 -o out.csv --reject 2", "less than 1"),
        ("code model a.mp4 -o out.csv --video link.mp4", "is an input"),
        ("code model clips -o out.csv --video out.mp4", "--video is for one recording"),
        ("code model clips -o out.eaf", "The extension must be"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(run, clips, video_file, line, message):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    shutil.copytree(clips, "clips")
    shutil.copy(video_file, "model")
    shutil.copy("clips/circle/p0_take.mp4", "a.mp4")
    Path("link.mp4").hardlink_to("a.mp4")
    Path("t.csv").write_text("path,label\na.mp4,circle\n")
    before = contents()
    result = run(*line.split())
    assert result.status == 2
    assert len(result.errors) == 1
    assert message in result.errors[0]
    assert contents() == before


def test_an_unforeseen_error_has_a_traceback_only_on_request(run, monkeypatch):
    def fail(args, console):
        raise RuntimeError("two\nlines")

    monkeypatch.setattr(train, "run", fail)
    (line,) = run("train", "data", "-o", "m").errors
    assert "RuntimeError: two lines" in line
    with pytest.raises(RuntimeError, match="two"):
        run("train", "data", "-o", "m", "--traceback")


def test_the_module_runs_and_a_wrong_option_is_one_line():
    command = [sys.executable, "-m", "skaction", "train", "data"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert "--output" in line


def test_the_manuals_commands_parse():
    lines = (ROOT / "docs" / "command.md").read_text(encoding="utf-8").splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("$ skaction")]
    names = {make_parser().parse_args(command).command for command in commands}
    assert names == {"train", "evaluate", "predict", "code"}
