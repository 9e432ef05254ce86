import csv
import html
import itertools
import os

import pandas as pd
import pytest
from media import counting_frames, write_video

from skaction.timeline import Interval, read_intervals, write_intervals

EXPECTED = [Interval("a.mp4", 1.5, 62.25, "walk"), Interval("a.mp4", 3700.0, 3701.125, "001")]
UNNAMED = [interval._replace(video=None) for interval in EXPECTED]
CATS = [interval._replace(subject="cat") for interval in EXPECTED]
LABELS = [
    "001",
    "NA",
    "=1+1",
    "'=1",
    "-",
    "@x",
    "+1",
    "'tis",
    'a "b", c;d',
    "é\n\n-->",
    "<b>&",
    "1,5",
]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "coded.txt"
        path.write_bytes(text.encode())
        return read_intervals(path, **options)

    return read


def tabs(*rows):
    return "".join("\t".join(row.split("¦")) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        "video,start,stop,label\na.mp4,1.5,62.25,walk\na.mp4,3700,3701.125,001\n",
        "\ufeffStudy 2;;\r\n\r\nFile;Onset (s);End (s);Behaviour\r\n"
        "a.mp4;1,5;62,25;walk\r\n;;;\r\na.mp4;3700;3701,125;001\r\n",
        tabs(
            "label¦start¦stop¦video",
            "walk¦0:01.5¦1:02.25¦a.mp4",
            "001¦1:01:40¦01:01:41.125¦a.mp4",
        ),
    ],
)
def test_spreadsheets(read, text):
    assert read(text) == EXPECTED


def elan_times(forms, duration, start, stop):
    def spell(ms):
        clock = f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02}"
        cells = [
            f"{clock}.{ms % 1000:03}",
            str(ms / 1000),
            str(ms),
            f"{clock}:{ms % 1000 // 40:02}",
        ]
        return [cells[form] for form in forms]

    return "¦".join(spell(start) + spell(stop) + (spell(stop - start) if duration else []))


@pytest.mark.parametrize("lead", ["", "tier¦", "tier¦¦", "tier¦Ann¦", "tier¦01¦"])
@pytest.mark.parametrize("duration", [True, False])
def test_elan_without_a_header_in_every_form_of_time(read, lead, duration):
    for forms in itertools.chain(*(itertools.combinations(range(4), n) for n in range(1, 5))):
        text = tabs(
            f"{lead}{elan_times(forms, duration, 3700000, 3701125)}¦001",
            f"{lead}{elan_times(forms, duration, 1500, 62250)}¦walk",
        )
        if forms == (3,) or (forms == (2,) and not duration and lead.count("¦") < 2):
            with pytest.raises(ValueError, match=r"Give seconds|No header"):
                read(text)
        else:
            assert [i._replace(subject=None) for i in read(text)] == UNNAMED[::-1], forms


def test_elan_with_a_column_for_each_tier(read):
    text = tabs(
        '"#file:///films/a%20b.mp4 -- offset: 0, duration: 01:10:00.000"',
        '"#file:///films/sound.wav -- offset: 0"',
        "Begin Time - msec¦End Time - msec¦Duration - msec¦body¦speech",
        '1500¦62250¦60750¦walk¦"so',
        "3700000¦3701125¦1125¦001¦",
    )
    assert read(text, tier="body") == [i._replace(video="/films/a b.mp4") for i in EXPECTED]
    assert read(text, tier="speech")[0].label == '"so'
    assert [i.notes["tier"] for i in read(text)] == ["body", "speech", "body"]
    with pytest.raises(ValueError, match=r"row 4: .* Choose tier='speech' or tier='body'"):
        read(text.replace('"so', "walk"))
    with pytest.raises(ValueError, match=r"only \['body', 'speech'\]"):
        read(text, tier="face")


def test_elan_of_several_files(read):
    text = tabs("t¦¦1.0¦2.0¦1.0¦x¦a.eaf¦C:\\work\\a.eaf", "t¦¦1.0¦2.0¦1.0¦y¦b.eaf¦C:\\work\\b.eaf")
    assert [i.video for i in read(text, videos=["v/b.mp4", "v/A.MOV"])] == ["v/A.MOV", "v/b.mp4"]


def test_elan_as_csv_with_each_file_on_a_line_of_its_own(read):
    header = '"Begin Time - ss.msec","End Time - ss.msec","body","File","File Path"'
    text = f'{header}\n\n"a.eaf"\n1.0,2.0,"x, y"\n\n"b.eaf"\n1.0,2.0,"z"\n'
    assert read(text) == [Interval("a.eaf", 1, 2, "x, y"), Interval("b.eaf", 1, 2, "z")]
    assert read('"body","",1.0,3.0,2.0,"x"') == [Interval(None, 1, 3, "x")]


@pytest.mark.parametrize("line", ["a.mp4¦1.0¦2.0¦walk", "a¦1¦2¦walk", "a,1.0,2.0,walk"])
def test_other_tables_without_a_header_are_not_taken_for_elan(read, line):
    with pytest.raises(ValueError, match="No header row"):
        read(tabs(line))


def test_boris_aggregated_events_on_each_files_own_clock(read):
    shared = "obs¦player #1:first.mp4;a.mp4¦10.0¦100.000;4000.000¦cat"
    text = tabs(
        "Observation id¦Source¦Time offset (s)¦Media duration (s)¦Subject¦Behavior"
        "¦Behavior type¦Start (s)¦Stop (s)¦Duration (s)¦Media file name",
        f"{shared}¦walk¦STATE¦111.500¦172.250¦60.750¦a.mp4",
        f"{shared}¦blink¦POINT¦120.000¦120.000¦NA¦a.mp4",
        f"{shared}¦001¦STATE¦3810.000¦3811.125¦1.125¦a.mp4",
    )
    assert read(text)[1] == Interval("a.mp4", 10, 10, "blink", subject="cat")
    assert read(text, select={"Behavior type": "STATE"}) == CATS


BORIS_TABULAR = (
    "Observation id¦obs¦¦¦",
    "Time offset (s)¦1.0¦¦¦",
    "¦¦¦¦",
    "Time¦Media file path¦Subject¦Behavior¦Status",
    "2.500¦a.mp4¦cat¦walk¦START",
    "3.000¦a.mp4¦dog¦walk¦START",
    "4.000¦a.mp4¦dog¦walk¦STOP",
    "63.250¦a.mp4¦cat¦walk¦STOP",
    "3701.000¦a.mp4¦cat¦001¦START",
    "3702.125¦a.mp4¦cat¦001¦STOP",
)


def test_boris_tabular_events(read):
    assert read(tabs(*BORIS_TABULAR), tier="cat") == CATS
    with pytest.raises(ValueError, match="row 9: This START of '001' has no STOP"):
        read(tabs(*BORIS_TABULAR[:-1]))
    with pytest.raises(ValueError, match="row 9: Expected a START"):
        read(tabs(*BORIS_TABULAR[:-2], BORIS_TABULAR[-1]))
    with pytest.raises(ValueError, match=r"row 11: .*several videos"):
        read(tabs(*BORIS_TABULAR, "5000.0¦b.mp4¦cat¦walk¦START", "5001.0¦b.mp4¦cat¦walk¦STOP"))


def test_every_bad_row_is_reported(read, tmp_path):
    for name in ("a.mp4", "one/c.mp4", "two/c.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    rows = ["a,0,10,x", "a,2,3,x", "A.MP4,5,6,x", "a,20,19,x", "b,0,1,x", "c,0,1,x", ",0,1,x"]
    with pytest.raises(ValueError, match="row 3") as error:
        read("\n".join(["video,start,stop,label", *rows, "two\\c,0,1,x"]), videos=tmp_path)
    messages = ["overlaps row 2"] * 2 + ["not after", "None of the 3", "could be", "is empty"]
    lines = str(error.value).splitlines()
    for number, (line, message) in enumerate(zip(lines, messages, strict=True), 3):
        assert f"coded.txt, row {number}: " in line
        assert message in line


def test_a_table_without_videos_is_about_the_only_one_or_its_namesake(read):
    text = "start,stop,label\n1,2,x\n2,3,y"
    assert read(text, videos=["b.mp4"])[0].video == "b.mp4"
    assert read(text, videos=["b.mp4", "coded.avi"])[1].video == "coded.avi"


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_round_trip(tmp_path, suffix):
    intervals = [
        Interval("=a.mp4", i + 1.125, i + 1.875, label, 1 / 3 if i else None)
        for i, label in enumerate(LABELS)
    ]
    path = tmp_path / f"out{suffix}"
    for some in (intervals, intervals[:1], UNNAMED, []):
        write_intervals(some, path)
        assert read_intervals(path) == some
    write_intervals(pd.DataFrame(intervals), path)
    assert read_intervals(path) == intervals
    with open(path, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter="," if suffix == ".csv" else "\t"))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)


def test_webvtt_keeps_labels_as_text(tmp_path):
    intervals = [Interval(None, 3599.9996 + i, 3600.5 + i, x) for i, x in enumerate(LABELS)]
    write_intervals(intervals[::-1], tmp_path / "a.vtt")
    head, *cues = (tmp_path / "a.vtt").read_text("utf-8").rstrip("\n").split("\n\n")
    times, texts = zip(*(cue.split("\n") for cue in cues), strict=True)
    assert (head, times[0]) == ("WEBVTT", "01:00:00.000 --> 01:00:00.500")
    assert not any("<" in text or "-->" in text for text in texts)
    assert [html.unescape(text) for text in texts] == [x.replace("\n", " ") for x in LABELS]


@pytest.mark.parametrize(
    ("intervals", "name", "message"),
    [
        (EXPECTED + UNNAMED, "a.vtt", "one video"),
        (EXPECTED, "a.ods", "extension"),
        (EXPECTED + UNNAMED, "a.eaf", "one video"),
        ([Interval(None, 1, 2, "\x07")], "a.eaf", "control character"),
        ([Interval(None, 2, 1, "x")], "a.csv", r"intervals\[0\] must stop after"),
        ([(1, 2, "x")], "a.csv", r"intervals\[0\] must be Interval"),
    ],
)
def test_a_refused_write_leaves_the_file_alone(tmp_path, intervals, name, message):
    (tmp_path / name).write_text("before")
    with pytest.raises(ValueError, match=message):
        write_intervals(intervals, tmp_path / name)
    assert (tmp_path / name).read_text() == "before"


def test_a_full_disk_leaves_the_old_table(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write_intervals(EXPECTED, tmp_path / "coded.csv")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_intervals(EXPECTED[:1], tmp_path / "coded.csv")
    assert read_intervals(tmp_path / "coded.csv") == EXPECTED
    assert os.listdir(tmp_path) == ["coded.csv"]


def boris(*events):
    """Aggregated events of two files of 10 s, with a variable of the study named Video."""
    return tabs(
        "Observation id¦Source¦Time offset (s)¦Media duration (s)¦Video¦Subject¦Behavior"
        "¦Behavioral category¦Modifier #1¦Behavior type¦Start (s)¦Stop (s)¦Media file name",
        *(
            f"{name}¦player #1:C:/a.mp4;C:/b.mp4|player #2:c.mp4¦2¦10.000;10.000|20.000¦3¦¦{rest}"
            for name, rest in events
        ),
    )


def test_boris_cuts_a_state_that_runs_into_the_next_file(read):
    text = boris(("o", "reach¦arm¦left¦STATE¦10.000¦17.000¦C:/b.mp4"))
    assert read(text) == [Interval("C:/a.mp4", 8, 10, "reach"), Interval("C:/b.mp4", 0, 5, "reach")]
    assert read(text, columns={"label": ["Behavior", "Modifier #1"]})[0].label == "reach left"
    assert len(read(text, tier="No focal subject")) == 2


def test_boris_times_that_include_a_date(read):
    with pytest.raises(ValueError, match=r"row 2: .*creation date"):
        read(boris(("o", "reach¦arm¦¦STATE¦1735725601.000¦1735725603.000¦C:/a.mp4")))


def test_boris_categories_and_modifiers_overlap_but_two_coders_must_be_chosen_from(read):
    reach = ("ann", "reach¦arm¦left¦STATE¦3.000¦6.000¦C:/a.mp4")
    others = ["walk¦legs¦¦STATE¦4.000¦5.000¦C:/a.mp4", "reach¦arm¦right¦STATE¦4.000¦5.000¦C:/a.mp4"]
    found = read(boris(reach, *(("ann", rest) for rest in others)))
    assert [i.notes["category"] for i in found] == ["arm", "legs", "arm"]
    assert found[2].notes == {"category": "arm", "modifiers": "right", "observation": "ann"}
    text, select = boris(reach, ("bob", others[0])), {"Observation id": "bob"}
    with pytest.raises(ValueError, match=f"Choose select={select}"):
        read(text)
    assert read(text, select=select) == [Interval("C:/a.mp4", 2, 3, "walk")]


def test_overlaps_slivers_and_points_are_read_as_they_are(read):
    rows = [(0, 5.13, "sit"), (5, 9, "sit"), (1, 3, "eat"), (2, 2, "blink")]
    text = "start,stop,label\n" + "\n".join(",".join(map(str, row)) for row in rows)
    assert read(text) == [Interval(None, *row) for row in rows]


def test_boris_7_takes_the_lengths_from_the_videos(read, tmp_path):
    a, b = (str(write_video(tmp_path / f"{x}.mp4", counting_frames(30), fps=5)) for x in "ab")
    header = "Observation id¦Media file¦Total length¦Behavior¦Behavior type¦Start (s)¦Stop (s)"
    second = "o¦b.mp4¦12.000¦walk¦STATE¦8.000¦9.000"
    assert read(tabs(header, second), videos=[a, b]) == [Interval(b, 2, 3, "walk")]
    both = tabs(header, "o¦a.mp4¦12.000¦sit¦STATE¦5.000¦7.000", second)
    assert [one[:3] for one in read(both, videos=[a, b])] == [(a, 5, 6), (b, 0, 1), (b, 2, 3)]
    with pytest.raises(ValueError, match="Pass all of them as videos="):
        read(tabs(header, second), videos=[b])


def test_elan_in_another_language_with_only_the_files_name(read):
    times = "Temps de départ - ss.msec¦temps de fin - ss.msec"
    text = tabs(f"{times}¦act¦File¦File Path", "1.0¦3.0¦wave¦a.eaf", "1.0¦3.0¦rest¦b.eaf")
    assert read(text) == [Interval("a.eaf", 1, 3, "wave"), Interval("b.eaf", 1, 3, "rest")]
    assert read(text.replace("\t", ";")) == read(text)


def test_elan_text_is_about_the_video_and_has_no_offset(read):
    def export(offset):
        media = ['"#file:///mic.wav -- offset: 0"', f'"#file:///cam.mp4 -- offset: {offset}"']
        return tabs(*media, "", "act¦¦1.0¦3.0¦2.0¦wave")

    assert read(export(0)) == [Interval("/cam.mp4", 1, 3, "wave")]
    with pytest.raises(ValueError, match=r"offset of 30 s.*\.eaf"):
        read(export(30000))


EAF = """<ANNOTATION_DOCUMENT VERSION="3.0"><HEADER TIME_UNITS="milliseconds">
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/mic.wav"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my%20cam.mp4" TIME_ORIGIN="30000"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/side.mp4"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2"/>
<TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="3000"/></TIME_ORDER>
<TIER TIER_ID="arm"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t3">
<ANNOTATION_VALUE>wave</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="side" PARENT_REF="arm"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1">
<ANNOTATION_VALUE/></REF_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="phase" PARENT_REF="arm"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>lift</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""


def test_elans_own_file(tmp_path):
    (path := tmp_path / "a.eaf").write_text(EAF)
    assert read_intervals(path, tier="arm") == [Interval("C:/my cam.mp4", 31, 33, "wave")]
    found = read_intervals(path, tier="side", videos=["side.mp4"], columns={"label": "Tier"})
    assert found == [Interval("side.mp4", 1, 3, "side")]
    with pytest.raises(ValueError, match=r"'side' is empty.*\n.*'lift' has no time"):
        read_intervals(path)
    path.write_text(EAF[:-9])
    with pytest.raises(ValueError, match="not the XML that ELAN writes"):
        read_intervals(path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "{}", "JSON"),
        ("a.xml", "<annotations/>", "XML"),
        ("a.csv", "# CSV_HEADER = metadata_id,file_list", "VIA"),
    ],
)
def test_other_formats_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        read_intervals(tmp_path / name)
