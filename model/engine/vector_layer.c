/* A layer of the network along many steps, laid out so that the compiler can vectorise it. */
#include "engine.h"
#include "integers.h"

#ifdef __x86_64__

enum { MAX_UNITS = 256, UNITS = 4 }; /* so many share each load of their inputs */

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
            out[unit] = clipped(totals[unit] >> layer->shifts[unit], least, layer->most);
    }
    return 0;
}

#define ENTRY_POINT(variant)                                                                      \
    TARGET_##variant int layer_##variant(const Layer *layer, const int16_t *in, int steps,        \
                                         int16_t *out, int stride) {                              \
        return run_layer(layer, in, steps, out, stride);                                          \
    }
ENTRY_POINT(avx2)
ENTRY_POINT(avx512)

#endif
