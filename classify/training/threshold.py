"""Sets the threshold, the confidence and the timing of spans, on sound that training held out."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from houghchip.classify.base.confidence import fit_temperature
from houghchip.classify.base.trainer import AlarmRate
from houghchip.classify.recogniser.confidence import Calibration
from houghchip.classify.recogniser.pooling import Pool
from houghchip.classify.recogniser.spans import Timing
from houghchip.classify.training.alarms import ATTACK, AlarmCurve, spans_in, sustained_leads
from houghchip.classify.training.conditions import FRAME_RATE
from houghchip.model.edges import Integers
from houghchip.model.recogniser import FRAME, STEP, Rule
from houghchip.model.recogniser.design import SCORE_UNIT

#: The thresholds that are tried, as leads.
CANDIDATES = range(0, 16 * SCORE_UNIT, SCORE_UNIT // 8)
RELEASE = -54  # the lead under which a span closes: a probability of 0.3
#: In steps. A phrase has one span even where its lead dips; a repeated note has one each time.
PHRASE_HOLD, HOLD = 4, 2
USUAL_TIMING = Timing(lead=0.3, lag=0.15)
#: The false alarms an hour that a lone class may have by default, and that several may. The
#: held-out background has lists of random words and is played distorted, so real talk gives fewer.
LONE_ALARMS, MOST_ALARMS = 2, 3
OTHER_CHOICES = 0.1, 0.3, 1, 10  # false alarms an hour
#: A default threshold finds at least this share of what the lowest would, whatever its alarms.
LEAST_FOUND = 0.6
#: The least default threshold, and that of a lone class. The held-out background is mostly speech,
#: so it misses the alarms of a street, and a lone class's true takes nearly always lead by more.
LEAST_LEAD, LEAST_LONE_LEAD = SCORE_UNIT // 2, 7 * SCORE_UNIT // 4
#: A confidence is the chance of being right where a class sounds this often in an hour.
SOUNDS_AN_HOUR, LOWEST_PEAK = 300, -3 * SCORE_UNIT


class HeldOut(NamedTuple):
    """A take that the network was not trained on."""

    scores: Integers
    label: int
    #: The frames at which its sound starts and ends.
    extent: tuple[int, int]
    is_original: bool


def rule_for(named: int, threshold: int, *, phrases: bool) -> Rule:
    return Rule(named, threshold, ATTACK, min(RELEASE, threshold), PHRASE_HOLD if phrases else HOLD)


class Validation:
    def __init__(self, takes: Sequence[HeldOut], named: int, plays: Sequence[AlarmCurve]) -> None:
        """`plays` are of the held-out background: first as it is, and then varied."""
        self._takes, self._named = takes, named
        self._plain, self._alarms = plays[0], AlarmCurve.join(plays)
        #: [take, class]: the highest threshold at which the class opens a span.
        self._peaks = np.array([sustained_leads(take.scores, named).max(axis=0) for take in takes])
        self._labels = np.array([take.label for take in takes], np.int64)
        to_find = np.flatnonzero(self._labels < named).tolist()
        #: For each take that should open a span, the highest threshold at which it does.
        self._leads = np.array([self._peaks[take, self._labels[take]] for take in to_find])
        self._is_original = np.array([takes[take].is_original for take in to_find], np.bool_)

    def threshold(self, false_alarms: float | None) -> int:
        """The lowest that gives no more `false_alarms` an hour."""
        allowed = false_alarms or (LONE_ALARMS if self._named == 1 else MOST_ALARMS)
        chosen = next((t for t in CANDIDATES if self._alarms.an_hour(t) <= allowed), CANDIDATES[-1])
        if false_alarms:
            return chosen
        chosen = max(chosen, LEAST_LONE_LEAD if self._named == 1 else LEAST_LEAD)
        if not len(opened := self._leads[self._leads >= LEAST_LEAD]):
            return chosen
        return min(chosen, int(np.quantile(opened, 1 - LEAST_FOUND)))

    def expected(self, threshold: int) -> dict[str, Any]:
        """What `train` reports: the share found and the false alarms, here and at other choices."""

        def at(lead: int) -> dict[str, Any]:
            found = self._leads[self._is_original] >= lead
            return {
                "threshold": float(self.calibration.confidence(lead)),
                "found": float(found.mean()) if len(found) else None,
                "false_alarms": self._alarms.an_hour(lead),
            }

        counted = AlarmRate(self._plain.count(threshold), self._plain.hours)
        choices = sorted({threshold, *map(self.threshold, OTHER_CHOICES)})
        return at(threshold) | {
            "clips": int(self._is_original.sum()),
            "hours": counted.hours,
            "upper_bound": max(counted.upper_bound, self._alarms.an_hour(threshold)),
            "choices": list(map(at, choices)),
        }

    def timing(self, rule: Rule) -> Timing:
        """How late spans usually open and close."""
        late = []
        for scores, label, extent, _ in self._takes:
            if spans := [span for span in spans_in(scores, rule) if span.label == label]:
                late.append((np.add([spans[0].first, spans[-1].last], 1) * STEP // FRAME) - extent)
        if not late:
            return USUAL_TIMING
        opening, closing = np.array(late).T / FRAME_RATE
        # A long sound may take long to be sure of, and must not date the short ones back too far.
        lead, lag = np.quantile(opening, 0.3), np.median(closing)
        return Timing(round(max(float(lead), 0), 3), round(max(float(lag), 0), 3))

    def temperature(self, onset_weight: float, caution: int) -> float:
        """That of a whole clip's pooled scores."""
        clips = [take for take in self._takes if take.is_original]
        pooled = np.array([Pool(onset_weight, caution).add(clip.scores).scores for clip in clips])
        return fit_temperature(pooled, np.array([clip.label for clip in clips])) if clips else 1.0

    @cached_property
    def calibration(self) -> Calibration:
        """Fits whether a peak has the right label, to the takes and the background together."""
        if not len(self._leads):
            return Calibration()
        alarms, weight = self._alarms.leads, len(self._leads) / SOUNDS_AN_HOUR / self._alarms.hours
        best, right = self._peaks.max(axis=1), self._peaks.argmax(axis=1) == self._labels
        peaks = np.vstack(  # a row has a lead, whether it is right, and its weight
            [
                np.c_[best, right, np.ones(len(best))],
                np.c_[alarms, np.zeros(len(alarms)), np.full(len(alarms), weight)],
                [[LOWEST_PEAK, 0, 1], [-LOWEST_PEAK, 1, 1]],  # so that the fit has both outcomes
            ]
        )
        leads, right, weights = peaks[peaks[:, 0] >= LOWEST_PEAK].T
        fit = LogisticRegression().fit(leads[:, None] / SCORE_UNIT, right, weights)
        slope, offset = float(fit.coef_[0, 0]), float(fit.intercept_[0])
        return Calibration(round(max(slope, 0.1), 4), round(offset, 4))
