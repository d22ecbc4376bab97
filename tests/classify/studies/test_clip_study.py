import csv

import numpy as np

from houghchip import open_dataset
from houghchip.classify.features.extraction import extract
from houghchip.classify.features.recipe import Recipe
from houghchip.classify.studies.clips import explained_variance
from houghchip.workers import Workers


def test_the_report_has_every_section(cli, beeps, tmp_path):
    manifest = beeps / "manifest.csv"
    manifest.write_text(manifest.read_text().replace("200-4.wav,low", "200-4.wav,=mid"))
    options = ["--features", "mfcc275", "--unit", "clip", "--jobs", 1, "-o", tmp_path]
    names = [word for name in ("svm", "lvq", "poisson") for word in ("--classifier", name)]
    assert cli("study", beeps, *options, *names).exit_code == 0

    def table(name):
        return list(csv.reader((tmp_path / f"{name}.csv").read_text().splitlines()))[1:]

    assert table("classes")[2] == ["low", "8", "0.04"]
    assert table("accuracy")[0] == ["svm", "96.2963"] and table("accuracy")[2] == ["poisson", ""]
    assert table("accuracy-by-part")[-1] == ["All", "100.0", "88.8889", "100.0", "96.2963"]
    assert table("without-one-fold")[1] == ["2", "100.0"]
    assert [row[:3] for row in table("wrong-files")] == [["200-4.wav", "'=mid", "low"]]
    assert len(table("svm-search")) == 3 and len(table("confusion")) == 9
    assert float(table("components")[-1][3]) > 0.9
    page = (tmp_path / "report.html").read_text()
    assert "LVQ in training" in page and "&lt;b&gt;high" in page and "<b>high" not in page


def test_a_subset_keeps_each_clips_row(beeps):
    (beeps / "200-1.wav").unlink()
    table = extract(open_dataset(beeps).clips, Recipe(("mfcc275",), unit="clip"), None, Workers(1))
    some = table.subset([1, 2, 20])
    assert list(some.skipped) == [0] and some.clip_of_row.tolist() == [1, 2]
    assert np.array_equal(some.values, table.values[[1, 19]])
    variance = explained_variance(table)
    assert (np.diff(variance) >= 0).all() and variance[0] < 0.9 < variance[-2]
