"""What load_table and read_intervals share: headers, units, spellings, workbooks and paths."""

import datetime

import openpyxl
import pandas as pd
import pytest
from media import counting_frames, write_video

from skaction.datasets import load_table
from skaction.timeline import read_intervals


def table_spans(path, **options):
    return [(clip.start, clip.stop) for clip in load_table(path, **options).data]


def interval_spans(path, **options):
    videos = path.parent if any(path.parent.glob("*.m*")) else None
    return [(one.start, one.stop) for one in read_intervals(path, videos=videos, **options)]


@pytest.fixture(params=[table_spans, interval_spans])
def spans(request):
    return request.param


@pytest.fixture
def save(tmp_path):
    def save(*lines):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("from,to", "1,3", (1, 3)),
        ("onset,duration", "1,2", (1, 3)),
        ("time_start,time_end", "1,3", (1, 3)),
        ("start_timestamp,stop_timestamp", "00:00:01.00,00:00:03.00", (1, 3)),
        ("startTimeMs,endTimeMs", "1000,3000", (1, 3)),
        ("Start in ms,Duration [s]", "1000,2", (1, 3)),
        ("start_frame,end_frame,fps", "30,90,30", (1, 3)),
        ("frame_start,frame_end,fps", "30,90,30", (1, 3)),
        ("first_frame,last_frame,fps", "30,90,30", (1, 3)),
        ("start (frames),duration (frames),fps", "30,60,30", (1, 3)),
        ("Start_time,End Time,Start_frame,End_frame,Bout_time", "1,3,30,89,2", (1, 3)),
        ("start (hh:mm),stop (hh:mm)", "1:30,1:45", (5400, 6300)),
        ("start (mm:ss),stop (mm:ss)", "1:30,1:45", (90, 105)),
        ("start_min,end_min", "1.5,2", (90, 120)),
        ("start (h),stop (h)", "0.5,1:15", (1800, 4500)),
    ],
)
def test_times_under_any_usual_header(spans, save, header, cells, expected):
    assert spans(save(f"video,label,{header}", f"a.mp4,wave,{cells}")) == [expected]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("start (mm:ss),stop (mm:ss)", "1.30,1.45", "must be m:ss"),
        ("start (mm:ss),stop (mm:ss)", "01:30:00,01:45:00", "must be m:ss"),
        ("start (hh:mm:ss),stop (hh:mm:ss)", "1:30,1:45", "must be h:mm:ss"),
        ("start (ms),stop", "1000,3000", "'stop' has none"),
        ("start (samples),stop (samples)", "1,3", "is in 'samples'"),
        ("start,stop,duration", "30,90,2", "60 s apart"),
        ("start_frame,end_frame", "30,90", "need a column 'fps'"),
    ],
)
def test_times_that_are_open_to_doubt(spans, save, header, cells, message):
    path = save(f"video,label,{header}", f"a.mp4,wave,{cells}")
    with pytest.raises(ValueError, match=message):
        spans(path)


@pytest.mark.parametrize(
    "header", ["frame", "frameIdx", "track", "focal animal", "UserID", "bbox", "t0", "video_id"]
)
def test_an_unused_header_that_matters_must_be_dismissed(spans, save, header):
    path = save(f"video,label,start,stop,{header}", "a.mp4,wave,1,2,7", "a.mp4,sit,2,3,8")
    with pytest.raises(ValueError, match=f"'{header}' looks like .*'ignore': \\['{header}'\\]"):
        spans(path)
    assert spans(path, columns={"ignore": [header]}) == [(1, 2), (2, 3)]


@pytest.mark.parametrize("header", ["notes", "subject age", "fold", "width", "frame rate", "date"])
def test_other_headers_are_passed_over(spans, save, header):
    assert spans(save(f"video,label,start,stop,{header}", "a.mp4,wave,1,2,25")) == [(1, 2)]


def test_headers_of_ones_own(spans, save):
    path = save("film,what,a_ms,b,fps", "a.mp4,wave,1000,75,25")
    columns = {"video": "film", "label": "what", "start": "a_ms", "stop_frame": "b"}
    assert spans(path, columns=columns) == [(1, 3)]
    with pytest.raises(ValueError, match="columns has the entry 'begin'"):
        spans(path, columns={"begin": "a_ms"})


def test_a_chosen_header_must_exist(spans, save):
    with pytest.raises(ValueError, match="no column 'camera'"):
        spans(save("video,label,start,stop", "a.mp4,x,1,2"), columns={"group": "camera"})


@pytest.mark.parametrize("other", ["Sit down", "sit_down", "sit  down"])
def test_two_spellings_of_a_label(spans, save, other):
    path = save("video,label,start,stop", "a.mp4,sit down,1,2", f"a.mp4,{other},2,3")
    with pytest.raises(ValueError, match=r"row 3: .* is spelled 'sit down' in .*row 2"):
        spans(path)


def test_frame_numbers_follow_a_variable_rate(spans, save, tmp_path):
    write_video(tmp_path / "a.mp4", counting_frames(6), times=[0, 0.1, 0.2, 1, 2, 2.1])
    header = "video,label,start_frame,end_frame"
    assert spans(save(header, "a.mp4,wave,1,4")) == [pytest.approx((0.1, 2))]
    with pytest.raises(ValueError, match=r"Frame 40 is past the end .* 6 frames"):
        spans(save(header, "a.mp4,wave,1,40"))


def test_frame_numbers_are_not_taken_for_seconds(spans, save, tmp_path):
    write_video(tmp_path / "a.mp4", counting_frames(100))
    assert spans(save("video,label,start,end", "a.mp4,wave,3,4.5")) == [(3, 4.5)]
    path = save("video,label,start,end", "a.mp4,wave,3,90")
    with pytest.raises(ValueError, match=r"row 2: 90 s is past the end .* lasts 4.00 s"):
        spans(path)
    columns = {"start_frame": "start", "stop_frame": "end"}
    assert spans(path, columns=columns) == [pytest.approx((0.12, 3.6))]


def test_workbooks(spans, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the study"])
    sheet = workbook.create_sheet("day 1")
    sheet.append(["video", "label", "start", "stop"])
    sheet.append(["a.mp4", "wave", 1.125, datetime.time(0, 1, 2, 500000)])
    path = tmp_path / "t.xlsx"
    workbook.save(path)
    assert spans(path) == [(1.125, 62.5)]

    copy = workbook.copy_worksheet(sheet)
    copy["D2"], copy["D2"].number_format = datetime.time(1, 30), "h:mm"
    workbook.save(path)
    with pytest.raises(ValueError, match="Choose with sheet="):
        spans(path)
    with pytest.raises(ValueError, match="stored as hours and minutes"):
        spans(path, sheet=copy.title)
    copy["D1"] = "stop (mm:ss)"
    workbook.save(path)
    assert spans(path, sheet=copy.title) == [(1.125, 90)]

    sheet["D2"] = "=C2+1"
    workbook.save(path)
    with pytest.raises(ValueError, match="got '=C2"):
        spans(path, sheet="day 1")

    path.write_text("video,label")
    with pytest.raises(ValueError, match="not an Excel workbook"):
        spans(path)


@pytest.mark.parametrize("header", ["subject_id", "Participant ID", "personId", "signer"])
def test_people_are_groups(save, header):
    path = save(f"path,label,{header},split", "a.mp4,x,p1,train", "b.mp4,y,p1,test")
    table = load_table(path)
    assert (table.groups.tolist(), table.split.tolist()) == (["p1", "p1"], ["train", "test"])


def test_two_columns_of_people(save):
    path = save("path,label,group,subject", "a.mp4,x,control,p1", "b.mp4,y,control,p2")
    with pytest.raises(ValueError, match="'subject' looks like a person"):
        load_table(path)
    assert load_table(path, columns={"group": "subject"}).groups.tolist() == ["p1", "p2"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("x,y,w,h", "10,20,60,80"),
        ("bbox_x,bbox_y,bbox_width,bbox_height", "10,20,60,80"),
        ("x1,y1,x2,y2", "10,20,70,100"),
        ("x_center,y_center,width,height", "40,60,60,80"),
        ("width,height,xmin,ymin,xmax,ymax", "640,480,10,20,70,100"),
    ],
)
def test_boxes(save, header, cells):
    (person,) = load_table(save(f"path,label,{header}", f"a.jpg,x,{cells}")).data
    assert person.box == (10, 20, 70, 100)


def test_a_box_in_shares_is_refused(save):
    with pytest.raises(ValueError, match="in pixels"):
        load_table(save("path,label,x,y,w,h", "a.jpg,x,0.1,0.2,0.5,0.5"))


def test_paths_from_another_machine(tmp_path):
    for name in ("walk/1.mp4", "run/1.mp4", "run/2.mp4", "a b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def locate(*names):
        found = load_table(pd.DataFrame({"path": names, "label": "x"}), root=tmp_path).data
        return [path.removeprefix(f"{tmp_path}/") for path in found]

    assert locate("C:\\Ann\\Run\\1.MP4", "/upload/a%20b.jpg", "2") == [
        "run/1.mp4",
        "a b.jpg",
        "run/2.mp4",
    ]
    assert locate("walk/2.mp4") == ["walk/2.mp4"]
    with pytest.raises(ValueError, match="could be"):
        locate("D:\\1.mp4")
    with pytest.raises(ValueError, match="would both be"):
        locate("/day1/2.mp4", "/day2/2.mp4")


def test_times_under_headers_that_say_nothing(save):
    path = save("path,label,alku,loppu", "a.mp4,wave,1,3", "a.mp4,sit,5,8")
    with pytest.raises(ValueError, match="'alku' looks like a time"):
        load_table(path)
    assert table_spans(path, columns={"start": "alku", "stop": "loppu"}) == [(1, 3), (5, 8)]


def test_a_dataframes_named_index_is_a_column():
    frame = pd.DataFrame({"path": ["a.mp4", "b.mp4"], "label": [1, 2], "subject": [7, 7]})
    table = load_table(frame.set_index("subject"))
    assert (table.target.tolist(), table.groups.tolist()) == ([1, 2], [7, 7])
