/* The meter for x86 processors. It keeps the state of meter.c, and equals it bit for bit.
 *
 * A resonator's samples depend on one another, so each lane of a vector is a band. A frame takes
 * HC_FRAME ticks. In the lower half of the first vector the lower octaves follow one another, since
 * all of them together have fewer samples than that. Its upper half and the whole second vector
 * hold the bands of the full rate. Only the first vector has an array.
 */
#include "engine.h"
#include "measuring.h"

#ifdef __x86_64__

#define VECTOR TARGET_avx2 INLINE

enum { LANES = 8, HALF = LANES / 2 };

typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
typedef float Floats __attribute__((vector_size(4 * LANES)));

VECTOR Ints all(int32_t value) { return (Ints)_mm256_set1_epi32(value); }
VECTOR Ints least(Ints a, Ints b) { return (Ints)_mm256_min_epi32((__m256i)a, (__m256i)b); }
VECTOR Ints most(Ints a, Ints b) { return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
VECTOR Ints choose(Ints mask, Ints yes, Ints no) { return (yes & mask) | (no & ~mask); }

VECTOR Ints look_up(Ints table, Ints indices) {
    return (Ints)_mm256_permutevar8x32_epi32((__m256i)table, (__m256i)indices);
}

typedef struct {
    Ints gain, feedback, damping;
    Ints newer, older; /* its last two outputs */
} Resonator;

typedef struct {
    Resonator first, second;
    Ints magnitudes;
} Filter;

typedef struct {
    Ints shift, scaled, counters, newer, middle, older;
    Ints since_crossing, since_edge, periods, total;
} Timer;

/* Takes x[n] - x[n - 2], and returns the magnitude of the output. */
VECTOR Ints resonate(Resonator *r, Ints difference) {
    Ints known = r->gain * difference - r->damping * r->older;
    __asm__("" : "+x"(known)); /* keeps this sum out of the chain from one output to the next */
    __m256i total = (__m256i)(r->feedback * r->newer + known);
    Ints magnitude = (Ints)_mm256_abs_epi32(total) >> UNITY_BITS;
    r->older = r->newer;
    r->newer = (Ints)_mm256_sign_epi32((__m256i)magnitude, total);
    return magnitude;
}

VECTOR void filter(Filter *f, Ints difference) {
    Ints before = f->first.older;
    resonate(&f->first, difference);
    f->magnitudes += resonate(&f->second, f->first.newer - before) >> MAGNITUDE_SHIFT;
}

/* `votes_of` for each lane. */
VECTOR Ints votes(Ints scaled) {
    /* A byte for each scaled sample from 0 to 31, the first lowest: its place in `by_rank`. */
    const Ints ranks = {0, 0, 0x01010000, 0x02020101, 0x03020202, 0x04040404, 0x05050404, 0x06050505};
    const Ints by_rank = {0, VOTES_FROM_10, VOTES_FROM_14, VOTES_FROM_19,
                          VOTES_FROM_20, VOTES_FROM_26, VOTES_FROM_31, 0};
    Ints heard = least(most(scaled, all(0)), all(31));
    return look_up(by_rank, look_up(ranks, heard >> 2) >> ((heard & 3) << 3));
}

VECTOR void time_edges(Timer *t, Ints wave) {
    Ints now = least(most(wave >> t->shift, all(-LARGEST_SCALED)), all(LARGEST_SCALED));
    /* The quotient is at least 2^-12 under the next whole number, so a float's is rounded alike. */
    Floats quotient = __builtin_convertvector(FINE * now, Floats) /
                      __builtin_convertvector(now - t->scaled, Floats);
    Ints fraction = (Ints)_mm256_cvttps_epi32((__m256)quotient);
    t->since_crossing = choose((now > 0) & ~(t->scaled > 0), fraction, t->since_crossing + FINE);
    t->since_edge += FINE;
    t->scaled = now;

    Ints is_edge = (t->middle > most(t->older, all(THRESHOLD - 1))) & ~(t->newer > t->middle);
    Ints period = t->since_edge - t->since_crossing;
    Ints counts = is_edge & (period > 0) & (t->since_edge < LONGEST_TIME);
    t->periods -= counts; /* a true comparison is -1 */
    t->total += period & counts;
    t->since_edge = choose(is_edge, t->since_crossing, t->since_edge);

    t->counters = (Ints)((Bits)t->counters << 8) + votes(now);
    t->older = t->middle;
    t->middle = t->newer;
    t->newer = most(t->counters >> 28, t->counters >> 24 & 15);
}

/* The coefficients and the state of eight bands. */
typedef union {
    struct {
        Filter filter;
        Timer timer;
    };
    Ints fields[(sizeof(Filter) + sizeof(Timer)) / sizeof(Ints)];
} Lanes;

/* Where each band is. `lower[octave]` holds that octave in its lower half, and lower[0] no band. */
typedef struct {
    Lanes first, second, lower[HC_OCTAVES];
    Lanes *lanes_of[HC_MAX_BANDS];
    int lane_of[HC_MAX_BANDS];
} Bands;

/* Calls COPY(field of the lanes, field of the band's state) for all that a band keeps. */
#define EACH_STATE(COPY)                              \
    COPY(filter.first.newer, first[0])                \
    COPY(filter.first.older, first[1])                \
    COPY(filter.second.newer, second[0])              \
    COPY(filter.second.older, second[1])              \
    COPY(timer.shift, shift)                          \
    COPY(timer.scaled, scaled)                        \
    COPY(timer.counters, counters)                    \
    COPY(timer.newer, best[0])                        \
    COPY(timer.middle, best[1])                       \
    COPY(timer.older, best[2])                        \
    COPY(timer.since_crossing, since_crossing)        \
    COPY(timer.since_edge, since_edge)
#define LOAD(field, kept) lanes->field[lane] = meter->bands[b].kept;
#define STORE(field, kept) meter->bands[b].kept = bands->lanes_of[b]->field[bands->lane_of[b]];

static void load_coefficients(Resonator *lanes, int lane, hc_resonator resonator) {
    lanes->gain[lane] = resonator.gain;
    lanes->feedback[lane] = resonator.feedback;
    lanes->damping[lane] = resonator.damping;
}

static void load(Bands *bands, const hc_meter *meter) {
    int placed[HC_OCTAVES] = {HALF};
    memset(bands, 0, sizeof *bands);
    for (int b = 0; b < meter->front_end->band_count; b++) {
        const hc_band *band = &meter->front_end->bands[b];
        const int place = placed[band->octave]++, lane = place % LANES;
        Lanes *lanes = place < LANES ? &bands->first : &bands->second;
        if (band->octave) lanes = &bands->lower[band->octave];
        bands->lanes_of[b] = lanes;
        bands->lane_of[b] = lane;
        load_coefficients(&lanes->filter.first, lane, band->resonators[0]);
        load_coefficients(&lanes->filter.second, lane, band->resonators[1]);
        EACH_STATE(LOAD)
    }
}

static void store(const Bands *bands, hc_meter *meter) {
    for (int b = 0; b < meter->front_end->band_count; b++) {
        EACH_STATE(STORE)
    }
}

/* Writes x[n] - x[n - 2] of a frame: at the full rate, and of the lower octaves in a row. */
VECTOR void take_differences(hc_meter *meter, const int16_t *samples, int32_t *restrict full,
                             int32_t *restrict lower) {
    int32_t known[HC_PAST + HC_FRAME], next[HC_FRAME / 2], *x = known + HC_PAST;
    for (int n = 0; n < HC_FRAME; n++) x[n] = samples[n] * (1 << FRACTION_BITS);
#pragma GCC unroll 6
    for (int octave = 0; octave < HC_OCTAVES; octave++) {
        const int count = HC_FRAME >> octave;
        int32_t *differences = octave ? lower + HC_FRAME - 2 * count : full;
        memcpy(known, meter->past[octave], sizeof meter->past[octave]);
        memcpy(meter->past[octave], known + count, sizeof meter->past[octave]);
        for (int n = 0; n < count; n++) differences[n] = x[n] - x[n - 2];
        for (int n = 0; n < count / 2; n++) next[n] = halved(known + 2 * n + 1);
        memcpy(x, next, count / 2 * sizeof *x);
    }
}

VECTOR Ints halves(Ints lower, Ints upper) {
    return (Ints)_mm256_blend_epi32((__m256i)lower, (__m256i)upper, 0xF0);
}

/* Runs so many ticks, with the bands of `lower` in the lower half of the first vector. */
VECTOR void run(Bands *bands, Lanes *lower, const int32_t *full_differences,
                const int32_t *lower_differences, int ticks) {
    enum { FIELDS = sizeof(Lanes) / sizeof(Ints) };
    for (int n = 0; n < FIELDS; n++)
        bands->first.fields[n] = halves(lower->fields[n], bands->first.fields[n]);
    Filter first = bands->first.filter, second = bands->second.filter;
    Timer timer = bands->first.timer;
    for (int n = 0; n < ticks; n++) {
        Ints full = all(full_differences[n]);
        filter(&first, halves(all(lower_differences[n]), full));
        filter(&second, full);
        time_edges(&timer, first.second.newer);
    }
    timer.since_crossing = least(timer.since_crossing, all(LONGEST_TIME));
    timer.since_edge = least(timer.since_edge, all(LONGEST_TIME));
    bands->first.filter = first;
    bands->first.timer = timer;
    bands->second.filter = second;
    *lower = bands->first;
}

VECTOR void end_frames(Bands *bands, hc_meter *meter, hc_measure *measures) {
    for (int b = 0; b < meter->front_end->band_count; b++) {
        const hc_band *band = &meter->front_end->bands[b];
        hc_band_state *state = &meter->bands[b];
        Lanes *lanes = bands->lanes_of[b];
        const int lane = bands->lane_of[b];
        state->sums.magnitudes = lanes->filter.magnitudes[lane];
        state->sums.periods = band->has_edges ? lanes->timer.periods[lane] : 0;
        state->sums.total = lanes->timer.total[lane];
        measures[b] = end_frame(band, state);
        lanes->timer.shift[lane] = state->shift;
        lanes->filter.magnitudes[lane] = lanes->timer.periods[lane] = lanes->timer.total[lane] = 0;
    }
}

/* As `measure_portable`. The meter must be at the start of a frame. */
VECTOR int measure(hc_meter *meter, const int16_t *samples, int frames, hc_measure *measures) {
    Bands bands;
    int32_t full[HC_FRAME], lower[HC_FRAME] = {0};
    load(&bands, meter);
    for (; frames--; samples += HC_FRAME, measures += meter->front_end->band_count) {
        take_differences(meter, samples, full, lower);
        for (int octave = 1, tick = 0; tick < HC_FRAME; octave++) {
            /* The ticks that are left after the lowest octave run with no lower band. */
            const int ticks = octave < HC_OCTAVES ? HC_FRAME >> octave : HC_FRAME - tick;
            run(&bands, &bands.lower[octave % HC_OCTAVES], full + tick, lower + tick, ticks);
            tick += ticks;
        }
        end_frames(&bands, meter, measures);
    }
    store(&bands, meter);
    return 0;
}

#define ENTRY_POINT(variant)                                                                    \
    TARGET_##variant int measure_##variant(hc_meter *meter, const int16_t *samples, int frames, \
                                           hc_measure *measures) {                              \
        return measure(meter, samples, frames, measures);                                       \
    }
ENTRY_POINT(avx2)
ENTRY_POINT(avx512)

#endif
