/* What recogniser/fast.py calls: the portable stages along many frames, a layer and the rule. */
#include "engine.h"
#include "frame_features.h"
#include "meter.h"

enum { MAX_UNITS = 256, UNITS = 4 }; /* so many share each load of their inputs */

int meter_bytes(void) { return sizeof(hc_meter); }
int features_bytes(void) { return sizeof(hc_features); }

int start_meter(hc_meter *meter, const hc_front_end *front_end) {
    hc_meter_start(meter, front_end);
    return 0;
}

int start_features(hc_features *state, const hc_front_end *front_end) {
    hc_features_start(state, front_end);
    return 0;
}

int measure_portable(hc_meter *meter, const int16_t *samples, int frames, hc_measure *measures) {
    size_t count = (size_t)frames * HC_FRAME;
    while (hc_meter_push(meter, &samples, &count, measures)) measures += meter->front_end->band_count;
    return 0;
}

int make_features(hc_features *state, const hc_measure *measures, int frames, uint8_t *features,
                  int width, uint8_t *asleep) {
    for (int n = 0; n < frames; n++, measures += state->front_end->band_count, features += width)
        asleep[n] = hc_features_next(state, measures, features);
    return 0;
}

/* Filled in by recogniser/fast.py. Zeros pad the inputs to `width`, and the units to a multiple
 * of UNITS. */
typedef struct {
    int32_t units, width, kernel, dilation, depthwise, least, most;
    int32_t biases[MAX_UNITS], shifts[MAX_UNITS];
    int16_t weights[]; /* [tap][unit][input], or [tap][unit] if depthwise */
} Layer;

/* The steps before `in` are its past. Rows of `out` are `stride` apart. */
INLINE int run_layer(const Layer *layer, const int16_t *in, int steps, int16_t *out, int stride) {
    const int units = layer->units, width = layer->width & -16, least = layer->least;
    for (int t = 0; t < steps; t++, in += width, out += stride) {
        int32_t totals[MAX_UNITS];
        const int16_t *weights = layer->weights;
        memcpy(totals, layer->biases, sizeof totals);
        for (int k = 0; k < layer->kernel; k++) {
            const int16_t *x = in - k * layer->dilation * width;
            if (layer->depthwise) {
                for (int i = 0; i < units; i++) totals[i] += weights[i] * x[i];
                weights += width;
            } else
                for (int unit = 0; unit < units; unit += UNITS, weights += UNITS * width) {
                    int32_t sums[UNITS] = {0};
                    for (int i = 0; i < width; i++)
                        for (int u = 0; u < UNITS; u++) sums[u] += weights[u * width + i] * x[i];
                    for (int u = 0; u < UNITS; u++) totals[unit + u] += sums[u];
                }
        }
        for (int unit = 0; unit < units; unit++)
            out[unit] = clip(totals[unit] >> layer->shifts[unit], least, layer->most);
    }
    return 0;
}

typedef struct {
    int64_t first, last, label, lead;
} Span;

/* The fields of a Rule and of a Detector. While no span is open, its label is -1. */
typedef struct {
    int64_t named, threshold, attack, release, hold, step, best, run;
    Span span;
} Detector;

/* Writes the spans that close in these steps, and returns their number. */
int follow_rule(Detector *at, const int64_t *scores, int steps, int classes, Span *closed) {
    int count = 0;
    for (Span *span = &at->span; steps--; scores += classes, at->step++) {
        int64_t first = INT64_MIN, second = INT64_MIN, best = 0;
        for (int class = 0; class < classes; class++) {
            if (class < at->named && scores[class] > first) best = class;
            second = MAX(second, MIN(first, scores[class]));
            first = MAX(first, scores[class]);
        }
#define LEAD(class) (scores[class] - (scores[class] == first ? second : first))
        at->run = LEAD(best) >= at->threshold ? at->run * (best == at->best) + 1 : 0;
        at->best = best;
        if (span->label >= 0 && LEAD(span->label) >= at->release) {
            span->last = at->step;
            span->lead = MAX(span->lead, LEAD(span->label));
        } else if (span->label >= 0 && at->step - span->last >= at->hold) {
            closed[count++] = *span;
            span->label = -1;
        }
        if (span->label < 0 && at->run >= at->attack)
            *span = (Span){at->step, at->step, best, LEAD(best)};
    }
    return count;
}

#define ENTRY_POINTS(variant)                                                                     \
    TARGET_##variant int layer_##variant(const Layer *layer, const int16_t *in, int steps,        \
                                         int16_t *out, int stride) {                              \
        return run_layer(layer, in, steps, out, stride);                                          \
    }
FOR_EACH_VARIANT(ENTRY_POINTS)
