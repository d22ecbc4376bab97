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
from houghchip.classify.training.alarms import AlarmCurve, Candidate, spans_in
from houghchip.classify.training.frames import FRAME_RATE, STEP_FRAMES
from houghchip.classify.training.settings import ThresholdSettings
from houghchip.classify.training.takes import Extent
from houghchip.model.edges import Integers
from houghchip.model.recogniser import Rule
from houghchip.model.recogniser.design import SCORE_UNIT

#: The thresholds that are tried, as leads in the chip's integers.
THRESHOLDS = range(0, 16 * SCORE_UNIT, SCORE_UNIT // 8)
#: Stands in where no held-out take opens a span.
USUAL_TIMING = Timing(lead=0.3, lag=0.15)
#: A long sound may take long to be sure of, and must not date the short ones back too far. So a
#: start is dated back by this quantile of how late spans open, and not by the median.
OPENING_QUANTILE = 0.3
#: Peaks under this lead are too many and too sure to be wrong to tell anything about confidence.
LOWEST_PEAK = -3 * SCORE_UNIT
LEAST_SLOPE = 0.1  # so that a higher lead is always surer


class HeldOut(NamedTuple):
    """A take that the network was not trained on."""

    scores: Integers
    label: int
    extent: Extent
    #: Whether it is a clip as it was recorded, and not a copy.
    is_original: bool


def rule_for(named: int, threshold: int, settings: ThresholdSettings, *, phrases: bool) -> Rule:
    release = min(_in_integers(settings.release_lead), threshold)
    hold = settings.phrase_hold_steps if phrases else settings.hold_steps
    return Rule(named, threshold, settings.attack_steps, release, hold)


def _in_integers(log_odds: float) -> int:
    return round(log_odds * SCORE_UNIT)


class Validation:
    """How a network does on held-out takes and background, at every threshold."""

    def __init__(
        self,
        candidate: Candidate,
        takes: Sequence[HeldOut],
        plays: Sequence[AlarmCurve],
        settings: ThresholdSettings,
        background_bias: int,
    ) -> None:
        """`plays` are of the held-out background: first as it is, and then replayed.

        The `background_bias` is already in the score of no sound, of the candidate and the takes.
        """
        self.background_bias = background_bias
        self.candidate = candidate
        self._takes = takes
        self._settings = settings
        self._first_play = plays[0]
        self._alarms = AlarmCurve.join(plays)
        #: For each take and class, the highest threshold at which that class opens a span.
        self._peaks = [candidate.opening_leads(take.scores).max(axis=0) for take in takes]
        to_find = [n for n, take in enumerate(takes) if take.label < candidate.named]
        #: For each take that should open a span, the highest threshold at which it does.
        self._leads = np.array([self._peaks[n][takes[n].label] for n in to_find])
        self._is_original = np.array([takes[n].is_original for n in to_find], np.bool_)

    def threshold(self, false_alarms: float | None) -> int:
        """Return the threshold for so many false alarms an hour, or else the default one."""
        return self._threshold_for(false_alarms) if false_alarms else self._default_threshold()

    def _threshold_for(self, false_alarms: float) -> int:
        """Return the lowest threshold that gives no more false alarms an hour."""
        allowed = (lead for lead in THRESHOLDS if self._alarms.an_hour(lead) <= false_alarms)
        return next(allowed, THRESHOLDS[-1])

    def _default_threshold(self) -> int:
        settings = self._settings
        least = _in_integers(settings.least_lead)
        if self.candidate.named == 1:
            for_alarms = self._threshold_for(settings.alarms_of_one_class)
            threshold = max(for_alarms, _in_integers(settings.least_lead_of_one_class))
        else:
            threshold = max(self._threshold_for(settings.alarms_of_several), least)
        findable = self._leads[self._leads >= least - self.background_bias]
        if not len(findable):
            return threshold
        return min(threshold, int(np.quantile(findable, 1 - settings.least_found_share)))

    def expected(self, threshold: int) -> dict[str, Any]:
        """Return what `train` reports: the share found and the false alarms, here and elsewhere."""
        counted = AlarmRate(self._first_play.count(threshold), self._first_play.hours)
        choices = {threshold, *map(self._threshold_for, self._settings.reported_alarms)}
        return self._trade_off(threshold) | {
            "clips": int(self._is_original.sum()),
            "hours": counted.hours,
            "upper_bound": max(counted.upper_bound, self._alarms.an_hour(threshold)),
            "choices": [self._trade_off(choice) for choice in sorted(choices)],
        }

    def _trade_off(self, threshold: int) -> dict[str, Any]:
        found = self._leads[self._is_original] >= threshold
        return {
            "threshold": float(self.calibration.confidence(threshold)),
            "found": float(found.mean()) if len(found) else None,
            "false_alarms": self._alarms.an_hour(threshold),
        }

    def timing(self, rule: Rule) -> Timing:
        """Measure how late spans usually open and close."""
        opening_frames = []
        closing_frames = []
        for take in self._takes:
            spans = [span for span in spans_in(take.scores, rule) if span.label == take.label]
            if spans:
                opening_frames.append((spans[0].first + 1) * STEP_FRAMES - take.extent.start)
                closing_frames.append((spans[-1].last + 1) * STEP_FRAMES - take.extent.stop)
        if not opening_frames:
            return USUAL_TIMING
        lead = float(np.quantile(opening_frames, OPENING_QUANTILE)) / FRAME_RATE
        lag = float(np.median(closing_frames)) / FRAME_RATE
        return Timing(round(max(lead, 0), 3), round(max(lag, 0), 3))

    def temperature(self) -> float:
        """Fit that of a whole clip's pooled scores."""
        clips = [take for take in self._takes if take.is_original]
        if not clips:
            return 1.0
        onset_weight = self._settings.onset_weight
        pooled = [
            Pool(onset_weight, self.background_bias).add(clip.scores).scores for clip in clips
        ]
        return fit_temperature(np.array(pooled), np.array([clip.label for clip in clips]))

    @cached_property
    def calibration(self) -> Calibration:
        """Fit whether a peak has the right label, to the takes and the background together."""
        if not len(self._leads):
            return Calibration()
        # Each row has a lead, whether its label is right, and its weight.
        rows: list[tuple[int, bool, float]] = []
        for take, peaks in zip(self._takes, self._peaks, strict=True):
            rows.append((peaks.max(), peaks.argmax() == take.label, 1))
        # The background counts as if it lasted as long as these takes would need to occur.
        alarm_weight = len(self._leads) / self._settings.sounds_an_hour / self._alarms.hours
        rows += [(lead, False, alarm_weight) for lead in self._alarms.leads.tolist()]
        rows += [(LOWEST_PEAK, False, 1), (-LOWEST_PEAK, True, 1)]  # the fit needs both outcomes

        leads, is_right, weights = np.array([row for row in rows if row[0] >= LOWEST_PEAK]).T
        fit = LogisticRegression().fit(leads[:, None] / SCORE_UNIT, is_right, weights)
        slope = max(float(fit.coef_[0, 0]), LEAST_SLOPE)
        return Calibration(round(slope, 4), round(float(fit.intercept_[0]), 4))
