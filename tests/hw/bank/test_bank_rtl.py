"""The compiled bank against the golden model."""

import numpy as np
import pytest

import houghchip as hc
from houghchip.hw.recogniser.vectors import TINY_BANK, bursts
from houghchip.hw.records import Kind
from houghchip.model.bank import BANK, BankConfig, Channel
from houghchip.model.errors import InputError, ToolError
from houghchip.model.golden_backend import GoldenBackend
from houghchip.sim.check.comparison import compare_results, compare_stream
from houghchip.sim.records import read_notes
from houghchip.sim.rtl.backend import RtlBackend

LANES = 3
STREAM = bursts(0, 30_000)


def records_of(samples):
    batches = list(RtlBackend(lanes=LANES).records(TINY_BANK, [samples], trace=True))
    return {field: np.concatenate([batch[field] for batch in batches]) for field in batches[0]}


def golden_notes(samples):
    return list(GoldenBackend().notes(TINY_BANK, [samples], edges=True))


@pytest.fixture(scope="module")
def records():
    return records_of(STREAM)


def test_the_full_bank_on_real_notes(demo_notes):
    stream = np.concatenate([np.pad(hc.load(p, raw=True), (0, 9000)) for p in demo_notes[:3]])
    result = compare_stream(BANK, lambda: np.array_split(stream, 7), RtlBackend())
    assert result.equal, str(result)
    assert result.counts["window"] >= 2
    assert result.compared > 10_000


def test_windows_that_are_abandoned_overlap_and_outlast_the_stream():
    seen = set()
    for seed in range(12):
        stream = bursts(seed, 12_000)
        sent = records_of(stream)
        golden = golden_notes(stream)
        result = compare_results(TINY_BANK, golden, read_notes(TINY_BANK, [sent], edges=True))
        assert result.equal, str(result)
        starts = np.array([window.start for window in golden])
        cases = {
            "abandoned": np.count_nonzero(sent["kind"] == Kind.START) - 1 > len(starts),
            "overlapping": (np.diff(starts) < TINY_BANK.window).any(),
            "before the stream": (starts < 0).any(),
            "past its end": (starts + TINY_BANK.window > len(stream)).any(),
        }
        seen |= {case for case, happened in cases.items() if happened}
    assert seen == set(cases)


@pytest.mark.parametrize("stream", [[], [5], [900] * 3000])
def test_silence_is_no_note(stream):
    assert list(RtlBackend(lanes=LANES).notes(TINY_BANK, [np.int16(stream)])) == []


def test_a_bank_at_every_limit():
    widest = Channel(0, (32767, -32767)), Channel(7, (*[500] * 32, *[-500] * 32))
    array = hc.ChipConfig(centre_hz=680, classes=16, threshold=1)
    bank = BankConfig(widest, array, None, (128,), 255, (1, 255), (), (255,), (1,))
    extremes = np.resize(np.int16([32767, -32768]), bank.window)
    stream = np.concatenate([extremes, np.full(600, -32768), bursts(1, 40_000)]).astype(np.int16)
    golden = list(GoldenBackend().notes(bank, [stream], edges=True))
    assert golden[0].gains.max() == 399
    assert all(map(len, golden[1].edges))
    rtl = RtlBackend(lanes=5).notes(bank, [stream], edges=True)
    assert compare_results(bank, golden, rtl).first_mismatch is None


@pytest.mark.parametrize(
    ("kind", "stage"), [*zip(Kind, ["onset", "edges", "gains", "counters"], strict=False)]
)
def test_each_stage_can_fail_and_the_earliest_is_named(records, kind, stage):
    faulty = records | {"value": records["value"] + np.isin(records["kind"], [kind, Kind.COUNTER])}
    notes = read_notes(TINY_BANK, [faulty], edges=True)
    result = compare_results(TINY_BANK, golden_notes(STREAM), notes)
    assert not result.equal
    assert f"first in the {stage} of window 0" in str(result)


def test_a_missing_window_is_named():
    golden = golden_notes(STREAM)
    assert "onset of window 2" in str(compare_results(TINY_BANK, golden, golden[:2]))
    assert "nothing was compared" in str(compare_results(TINY_BANK, [], []))


def test_records_may_be_cut_anywhere_and_starts_wrap(records):
    expected = golden_notes(STREAM)
    cuts = range(0, len(records["kind"]), 37)
    batches = [{field: values[at : at + 37] for field, values in records.items()} for at in cuts]
    assert list(read_notes(TINY_BANK, batches, edges=True)) == expected

    late = 2**32 - 10_000
    wrapped = np.int32(records["value"] + late * (records["kind"] == Kind.START))
    notes = read_notes(TINY_BANK, [records | {"value": wrapped.astype(np.int64)}])
    assert [note.start for note in notes] == [note.start + late for note in expected]


def test_lost_records_are_an_error(records):
    for kept, message in (records["kind"] != Kind.GAIN, "0 GAIN"), (slice(50), "never finished"):
        with pytest.raises(ToolError, match=message):
            list(read_notes(TINY_BANK, [{field: x[kept] for field, x in records.items()}]))


def test_filters_need_a_multiplier():
    with pytest.raises(InputError, match="lanes"):
        RtlBackend(lanes=0).prepare(TINY_BANK)
