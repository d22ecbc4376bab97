/* The constants of recogniser/meter.py, and the steps that the portable and vector meters share. */
#ifndef HOUGHCHIP_MEASURING_H
#define HOUGHCHIP_MEASURING_H

#include "integers.h"
#include "meter.h"

enum {
    FRACTION_BITS = 2,
    UNITY_BITS = 7,
    HALVING_SHIFT = 4,
    MAGNITUDE_SHIFT = 2,
    STEPS = 16,
    UNSHIFTED_DOUBLINGS = 7,
    LARGEST_SCALED = 2047,
    FINE = 32,
    LONGEST_TIME = 1023,
    THRESHOLD = 2 /* of the array */
};

/* The Hough array in one word. Only amplitude classes 3 and 4 can reach its threshold, and only
 * lags 1 to 4 can vote. So each open column has a byte, with a counter for each of the two classes,
 * and a sample adds all its votes at once. The top byte has then had its last vote. */
#define VOTE(lag, amplitude_class) ((uint32_t)1 << (8 * (lag - 1) + 4 * (amplitude_class - 3)))
#define VOTES_FROM_10 VOTE(1, 4)
#define VOTES_FROM_14 VOTE(1, 3)
#define VOTES_FROM_19 (VOTE(1, 3) + VOTE(2, 4))
#define VOTES_FROM_20 VOTE(2, 4)
#define VOTES_FROM_26 (VOTE(2, 3) + VOTE(3, 4))
#define VOTES_FROM_31 (VOTE(2, 3) + VOTE(3, 4) + VOTE(4, 4))

static inline uint32_t votes_of(int32_t scaled) {
    if (scaled < 10) return 0;
    if (scaled >= 31) return VOTES_FROM_31;
    if (scaled >= 26) return VOTES_FROM_26;
    if (scaled >= 20) return VOTES_FROM_20;
    if (scaled >= 19) return VOTES_FROM_19;
    return scaled >= 14 ? VOTES_FROM_14 : VOTES_FROM_10;
}

/* One sample of the next octave, from five of this one. */
static inline int32_t halved(const int32_t *x) {
    int32_t total = x[0] + x[4] + 4 * (x[1] + x[3]) + 6 * x[2];
    int32_t rest = total & ((1 << HALVING_SHIFT) - 1);
    return rest ? (total >> HALVING_SHIFT) | 1 : total >> HALVING_SHIFT;
}

static inline int32_t log_steps(int32_t value) {
    int shift = 0;
    value = larger(value, STEPS);
    for (int bits = 16; bits; bits /= 2)
        if (value >> bits >= STEPS) {
            value >>= bits;
            shift += bits;
        }
    return STEPS * shift + value - STEPS;
}

/* Returns the measures of a band's frame, and makes the band ready for the next. */
static inline hc_measure end_frame(const hc_band *band, hc_band_state *state) {
    const hc_sums sums = state->sums, none = {0, 0, 0};
    hc_measure measure = {0, 0};
    measure.level = (int16_t)larger(log_steps(sums.magnitudes << band->octave) - band->trim, 0);
    if (sums.periods) {
        int32_t mean = (sums.total + sums.periods / 2) / sums.periods;
        measure.period = (int16_t)term(mean - band->period);
    }
    state->shift = larger(measure.level / STEPS - UNSHIFTED_DOUBLINGS, 0);
    state->sums = none;
    return measure;
}

#endif
