"""A manifest's column of times is read as it was meant, or refused by its name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from houghchip.classify.data import open_dataset
from houghchip.classify.data.manifest import write_manifest
from houghchip.classify.data.times import parse_seconds
from houghchip.model.errors import InputError


def read(folder, titles, *rows):
    """The clips of a manifest in which each row is of `talk.wav`, unless it names a file."""
    rows = [row if ".wav" in row else f"talk.wav,dog,{row}" for row in rows]
    (folder / "manifest.csv").write_text("\n".join([f"path,label,{titles}", *rows]))
    return open_dataset(folder).clips


def times(clips):
    return [(clip.start, clip.end) for clip in clips]


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        *(
            (titles, "62.5,64")
            for titles in [
                "Begin Time (s),End Time (s)",
                "onset,offset",
                "onset_s,offset_s",
                "event_onset,event_offset",
                "Onset Time [sec],Offset Time [sec]",
                "startTime,endTime",
                "STARTTIME,STOPTIME",
                "start_seconds,end_seconds",
                "start_offset,end_offset",
                "time_start,time_end",
                "t_start,t_stop",
                "tmin,tmax",
                "xmin,xmax",
                "min_t,max_t",
                "t0,t1",
                "t1,t2",
                "from,to",
                "From (s),To (s)",
                "offset,end",
            ]
        ),
        ("end,start", "64,62.5"),
        ("offset,duration", "62.5,1.5"),
        ("onset,duration", "62.5,1.5"),
        ("start_s,duration_ms", "62.5,1500"),
        ("Begin Time (s),Delta Time (s)", "62.5,1.5"),
        ("onset,offset,duration", "62.5,64,1.5"),
        ("start,end,duration", "62.5,64,600"),
        ("start,end,start_time,end_time", ",,62.5,64"),
        ("start,end,onset", "62.5,64,0.02"),
        ("start_s,end_s,start_sample,end_sample", "62.5,64,1000000,1024000"),
        ("start_ms,end_ms", "62500,64000"),
        ("from_ms,to_ms", "62500,64000"),
        ("Start (milliseconds),End (milliseconds)", "6.25E+04,64000.0"),
        ("Start (hh:mm:ss),End (hh:mm:ss)", "00:01:02.500,00:01:04"),
        ("start,end", '"00:01:02,500",1:04'),
        ("start,end", "6.25E+01,+64."),
        ("start,end", '"62,500","64,0"'),
        ("Begin Time (s),End Time (s),File Offset (s)", "3662.5,3664,62.5"),
    ],
)
def test_times_are_read_as_meant(tmp_path, titles, cells):
    clips = read(tmp_path, titles, cells)
    assert times(clips) == [(62.5, 64)]
    assert not clips[0].details  # which a later manifest of cut files would inherit
    write_manifest(tmp_path / "copy.csv", clips)
    assert open_dataset(tmp_path / "copy.csv").clips == clips


@pytest.mark.parametrize(
    ("titles", "rows", "cause"),
    [
        ("start_sample,end_sample", ["800,1600"], "'start_sample' may hold times"),
        ("Start (frames),end", ["8,16"], r"'Start \(frames\)' may hold times"),
        ("start,endFrame", ["8,16"], "'endFrame' may hold times"),
        ("start_min,end_min", ["1,2"], "'start_min' may hold times"),
        ("barkStart,barkEnd", ["1,2"], "'barkStart' may hold times"),
        ("clip_start,duration", ["1,2"], "'clip_start' may hold times"),
        ("start,length", ["1,2"], "'length' may hold times"),
        ("Time (s),duration", ["1.5,2"], r"'Time \(s\)' may hold times"),
        ("offset", ["1"], "'offset' may be a start, an end or a shift"),
        ("start,offset", ["1,2"], "'offset' may be a start, an end or a shift"),
        ("start,end,offset", ["1,2,30"], "'offset' may be a start, an end or a shift"),
        ("Anfang,End Time", ["1,2"], "'End Time', but none for the start"),
        ("onset,start_time,end", ["1,2,3"], "'onset' and 'start_time' may both give the start"),
        ("start_ms,duration", ["1000,2"], "'start_ms' is in milliseconds, but 'duration' has no"),
        ("début,fin", ["0.5,1", "2,3"], "talk.wav has 2 rows, whose 'début' may be a time"),
        ("onset", ["0.5", "2"], "talk.wav has 2 rows with a 'onset', but no end"),
        ("start,end", ["1,2", "n/a,4"], "line 3: the start is n/a, but the end is given"),
        ("start,end", [",4"], "line 2: the start is empty, but the end is given"),
        ("onset,duration", ["NaN,4"], "line 2: the onset is NaN, but the duration is given"),
        ("start,end", ["1,N/A"], "line 2: the end is N/A"),
        ("start,end", ["1,2", "n/a,n/a"], "line 3: the start is n/a, but the other rows"),
        ("start,end", ["1,soon"], "line 2: the end 'soon' is not a time"),
        ("start,end", ["1,1e999"], "the end '1e999' is not a time"),
        ("start,end", ["1:75,2:00"], "the start '1:75' is not a time"),
        ("start,end", ["00:00:01:12,00:00:02:00"], "the start '00:00:01:12' is not a time"),
        ("start,end", ['999.5,"1,250"'], "the end '1,250' may have decimals or a thousands"),
        ("start,end", ['1.250,"1300,5"'], "the start '1.250' may have decimals or a thousands"),
        ("start_ms,end_ms", ["900,1.250"], "the end_ms '1.250' may have decimals or a thousands"),
        ("start_ms,end_ms", ["0:01,0:02"], "not a number of milliseconds"),
    ],
)
def test_unclear_times_are_refused_by_name(tmp_path, titles, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, titles, *rows)


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("duration", "4.5"),
        ("start,end", ","),
        ("start,end,duration", "NA,NA,4.5"),
        ("time,start_date,recording_start", "10:30,2024-05-01,2024-05-01T10:30"),
        ("start_freq,End (Hz),dc_offset", "300,900,0.01"),
        ("source_start,original_end", "30,34"),
        ("gender,front_end,stop_type,from,to", "2,mfcc,velar,Paris,Rome"),
    ],
)
def test_other_columns_leave_a_file_whole(tmp_path, titles, cells):
    assert times(read(tmp_path, titles, cells)) == [(None, None)]


def test_whole_files_and_open_ends_stand_among_stretches(tmp_path):
    clips = read(tmp_path, "start,end", "0.1,0.3", "2,", "other.wav,cat,n/a,n/a")
    assert times(clips) == [(0.1, 0.3), (2, None), (None, None)]
    assert times(read(tmp_path, "start,duration", "0.1,0.2")) == [(0.1, 0.3)]


def test_a_table_of_dcase_is_a_manifest(tmp_path):
    table = tmp_path / "strong.tsv"
    table.write_text("filename\tonset\toffset\tevent_label\na.wav\t0.000\t1.250\tDog\n")
    (clip,) = open_dataset(table).clips
    assert (clip.name, clip.label) == ("a.wav@0-1.25", "Dog")


@given(st.floats(0, 1e6), st.sampled_from(["{!r}", "{:.17E}", "{:.17g}"]), st.sampled_from(".,"))
def test_a_time_reads_back_however_it_is_printed(seconds, form, mark):
    assert parse_seconds(form.format(seconds).replace(".", mark)) == seconds
