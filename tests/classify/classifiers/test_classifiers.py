from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import SkipTestWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import houghchip as hc
from houghchip.classify.base.verdict import softmax
from houghchip.classify.classifiers import classifier
from houghchip.classify.classifiers import network as net
from houghchip.model.errors import InputError

REFERENCE = Path(__file__).parents[2] / "reference"


def blobs(count):
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(count), [30, 50, 20, 40][:count])
    rows = rng.normal(size=(len(classes), 4)) * (1 + classes[:, None] / 3) + np.eye(4)[classes] * 2
    return rows, np.array(list("abcd"))[classes], rng.normal(size=(60, 4)) * 2


def fitted(name, rows, labels, **settings):
    kind = classifier(name)
    return kind.fit(rows, labels, {**kind.defaults, **settings}, 0)


def test_rda_gives_klars_posteriors():
    train = np.loadtxt(REFERENCE / "rda_train.csv", str, delimiter=",", skiprows=1)
    table = np.loadtxt(REFERENCE / "rda_posteriors.csv", delimiter=",", skiprows=1)
    settings = np.unique(table[:, :2], axis=0)
    assert len(settings) > 2
    for setting in settings:
        rows = table[(table[:, :2] == setting).all(axis=1)]
        rda = hc.RDA(*setting).fit(train[:, :5].astype(float), train[:, 5])
        np.testing.assert_allclose(rda.predict_proba(rows[:, 2:7]), rows[:, 7:], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "estimator", [hc.RDA(), hc.PoissonModel(), hc.Net("16"), hc.LVQ(passes=5)], ids=str
)
def test_every_classifier_of_ours_is_a_scikit_learn_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_transformer_declares_that_it_takes_no_tables():
    with pytest.warns(SkipTestWarning, match="requires input"):
        results = check_estimator(hc.Features(), on_skip=None)
    assert {result["status"] for result in results} == {"passed"}


@pytest.mark.parametrize("name", ["lvq", "net"])
def test_an_estimator_is_the_classifier_of_the_commands(name):
    rows, labels, new = blobs(4)
    estimator = {"lvq": hc.LVQ, "net": hc.Net}[name]().fit(rows, labels)
    expected = softmax(fitted(name, rows, labels).scores(new))
    assert np.array_equal(estimator.predict_proba(new), expected)


def test_net_takes_as_many_steps_as_are_asked_for(monkeypatch):
    rows, labels, _ = blobs(2)
    calls, backprop = [], MLPClassifier._backprop
    monkeypatch.setattr(MLPClassifier, "_backprop", lambda *x: calls.append(1) or backprop(*x))
    fitted("net", rows, labels, layers="4", steps=460)
    assert len(calls) == 460
    fitted("net", rows, labels, layers="4")
    assert len(calls) == 460 + net.FEWEST_STEPS


def test_rda_trains_on_two_rows_a_class_and_a_constant_variable():
    rows = np.random.default_rng(0).normal(size=(4, 10)) + np.array([[0], [0], [9], [9]])
    rows[:, 2] = 1
    assert hc.RDA().fit(rows, list("aabb")).predict(rows + 0.1).tolist() == list("aabb")
    with pytest.raises(InputError, match="class a is singular"):
        hc.RDA(0, 0).fit(rows, list("aabb"))


def test_qda_explains_a_singular_covariance():
    rows, labels, _ = blobs(2)
    with pytest.raises(InputError, match=r"class a.*3 training clips vary in only 2 of 4"):
        fitted("qda", rows[27:], labels[27:])


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("name", ["lda", "qda", "bayes", "forest"])
def test_arrays_predict_as_scikit_learn_does(name, count):
    rows, labels, new = blobs(count)
    priors = np.full(count, 1 / count)
    rival = {
        "lda": LinearDiscriminantAnalysis(priors=priors),
        "qda": QuadraticDiscriminantAnalysis(priors=priors),
        "bayes": GaussianNB(priors=priors, var_smoothing=1e-3),
        "forest": RandomForestClassifier(20, class_weight="balanced", random_state=0),
    }[name]
    np.testing.assert_allclose(
        softmax(fitted(name, rows, labels, trees=20).scores(new)),
        rival.fit(rows, labels).predict_proba(new),
        atol=4e-3 if name == "forest" else 1e-9,  # a forest's shares have a floor
    )


@pytest.mark.parametrize("count", [2, 4])
def test_svm_margins_are_libsvms(count):
    rows, labels, new = blobs(count)
    rival = SVC(C=10, gamma=0.25, class_weight="balanced", decision_function_shape="ovo")
    expected = rival.fit(rows, labels).decision_function(new).reshape(len(new), -1)
    margins = fitted("svm", rows, labels, C=10).margins(new)[:, *np.triu_indices(count, 1)]
    np.testing.assert_allclose(margins, -expected if count == 2 else expected, atol=1e-9)


@pytest.mark.parametrize("k", [1, 5])
def test_knn_votes_as_scikit_learn_does(k):
    rows, labels, new = blobs(4)
    votes = KNeighborsClassifier(k).fit(rows, labels).predict_proba(new)
    chosen = fitted("knn", rows, labels, k=k).scores(new).argmax(axis=1)
    assert len(set(chosen)) > 2
    assert np.array_equal(votes[np.arange(len(new)), chosen], votes.max(axis=1))


def test_poisson_model_follows_the_studys_formula():
    counts = np.random.default_rng(0).poisson(3, (3, 32))
    rows = np.column_stack([counts, [0, 0, 0], [0.5, 0.4, 0.45]])
    totals = counts[:2].sum(axis=1, keepdims=True)
    means = totals / rows[:2, -1:] * 0.45 * (counts[:2] + 0.5) / (totals + 16)
    expected = softmax(stats.poisson.logpmf(counts[2], means).sum(axis=1))
    found = hc.PoissonModel().fit(rows[:2], ["a", "b"]).predict_proba(rows[2:])
    np.testing.assert_allclose(found[0], expected)


def test_poisson_model_listens_only_to_notes_near_in_pitch():
    rows = np.array([[90, 0, 0, 1], [0, 90, 5 / 12, 1]])
    like_the_first = [[90, 0, 4 / 12, 1]]
    assert hc.PoissonModel(2).fit(rows, ["a", "b"]).predict(like_the_first) == ["b"]
    assert hc.PoissonModel(4).fit(rows, ["a", "b"]).predict(like_the_first) == ["a"]
    assert hc.PoissonModel(2).fit(rows, ["a", "b"]).predict([[90, 0, 3, 1]]) == ["b"]


@pytest.mark.parametrize("count", [2, 4])
def test_net_learns_and_rarity_favours_the_smallest_class(count):
    rows, labels, new = blobs(count)
    plain, favouring = (fitted("net", rows, labels, layers="16", rarity=r) for r in (0, 2))
    names, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    assert (plain.scores(rows).argmax(axis=1) == classes).mean() > 0.5 + 0.5 / len(names)
    gain = softmax(favouring.scores(new)) / softmax(plain.scores(new))
    assert (gain.argmax(axis=1) == counts.argmin()).all()


@pytest.mark.parametrize("count", [2, 4])
def test_nets_scores_are_the_log_odds_of_its_smoothed_labels(count):
    rows, labels = np.eye(count), np.array(list("abcd"))[:count]
    chances = softmax(fitted("net", rows, labels, dropout=0, decay=0, steps=400).scores(rows))
    np.testing.assert_allclose(chances, 0.9 * np.eye(count) + 0.1 / count, atol=0.01)


def test_net_takes_more_classes_than_a_round_has_rows():
    rows, labels = np.eye(200), np.arange(200).astype(str)
    assert fitted("net", rows, labels, layers="4", steps=51).scores(rows).shape == (200, 200)


@pytest.mark.parametrize("name", ["net", "mlp"])
def test_an_interrupt_never_gives_a_half_trained_network(monkeypatch, name):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fitted(name, *blobs(2)[:2])
