/* The portable network. See network.h. The constants are those of recogniser/design.py. */
#include "network.h"

#include "integers.h"

enum { MAX_KERNEL = 16, MOST_ACTIVE = 255, MAX_SCORE = 32767, SLEEP_SCORE = 1024 };
enum { SHAPE_BYTES = 8, WORD_BYTES = 4 };

typedef struct {
    int units, inputs, kernel, dilation, is_depthwise, is_last;
    int rows; /* in the ring of its inputs */
} shape;

static shape shape_at(const uint8_t *bytes) {
    shape layer;
    layer.units = bytes[0] + 1;
    layer.kernel = bytes[2] + 1;
    layer.dilation = bytes[3];
    layer.is_depthwise = bytes[4];
    layer.is_last = bytes[5] == 0;
    layer.inputs = layer.is_depthwise ? layer.units : bytes[1] + 1;
    layer.rows = (layer.kernel - 1) * layer.dilation + 1;
    return layer;
}

static int whole_words(int bytes) { return (bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES; }

static int32_t bytes_of(shape layer) {
    int32_t weights = layer.is_depthwise ? layer.units * whole_words(layer.kernel)
                                         : whole_words(layer.units) * layer.kernel * layer.inputs;
    return SHAPE_BYTES + weights + layer.units * WORD_BYTES;
}

/* Adds a unit's bias to its sum, and shifts the total. `scaling` is their word in the image. */
static int32_t scaled(int32_t sum, const uint8_t *scaling) {
    int32_t bias = scaling[0] + scaling[1] * 256 + ((const int8_t *)scaling)[2] * 65536;
    return (sum + bias) >> scaling[3];
}

/* Works out the four sums of a group of a dense layer. */
static void add_group(shape layer, const int8_t *weights, const uint8_t *const *taps,
                      int32_t *sums) {
    int32_t first = 0, second = 0, third = 0, fourth = 0;
    for (int tap = 0; tap < layer.kernel; tap++) {
        const int8_t *word = weights + tap * WORD_BYTES;
        for (int input = 0; input < layer.inputs; input++, word += layer.kernel * WORD_BYTES) {
            const int32_t value = taps[tap][input];
            first += word[0] * value;
            second += word[1] * value;
            third += word[2] * value;
            fourth += word[3] * value;
        }
    }
    sums[0] = first, sums[1] = second, sums[2] = third, sums[3] = fourth;
}

/* Writes the outputs of a hidden layer, or the scores of the last. */
static void run_layer(shape layer, const uint8_t *bytes, const uint8_t *const *taps,
                      uint8_t *outputs, int32_t *scores) {
    for (int unit = 0; unit < layer.units;) {
        const int8_t *weights = (const int8_t *)bytes;
        int32_t sums[WORD_BYTES];
        int in_group = 1;
        if (layer.is_depthwise) {
            sums[0] = 0;
            for (int tap = 0; tap < layer.kernel; tap++) sums[0] += weights[tap] * taps[tap][unit];
            bytes += whole_words(layer.kernel);
        } else {
            add_group(layer, weights, taps, sums);
            bytes += WORD_BYTES * layer.kernel * layer.inputs;
            in_group = smaller(WORD_BYTES, layer.units - unit);
        }
        for (int n = 0; n < in_group; n++, unit++, bytes += WORD_BYTES) {
            const int32_t total = scaled(sums[n], bytes);
            if (layer.is_last) scores[unit] = clipped(total, -MAX_SCORE, MAX_SCORE);
            else outputs[unit] = (uint8_t)clipped(total, 0, MOST_ACTIVE);
        }
    }
}

/* Moves a layer's ring on by a step, and returns the row for its new inputs. */
static uint8_t *next_row(shape layer, uint8_t *ring, uint8_t *newest) {
    *newest = (uint8_t)(*newest + 1 == layer.rows ? 0 : *newest + 1);
    return ring + *newest * layer.inputs;
}

void hc_network_start(hc_network *network, const uint8_t *layers, uint8_t *activations,
                      int32_t activation_bytes) {
    network->layers = layers;
    network->activations = activations;
    for (int32_t n = 0; n < activation_bytes; n++) activations[n] = 0;
    for (int n = 0; n < HC_MAX_LAYERS; n++) network->newest[n] = 0;
}

void hc_network_step(hc_network *network, const uint8_t *features, int32_t *scores) {
    const uint8_t *bytes = network->layers;
    uint8_t *ring = network->activations, *newest = network->newest;
    shape layer = shape_at(bytes);
    uint8_t *row = next_row(layer, ring, newest);
    for (int input = 0; input < layer.inputs; input++) row[input] = features[input];

    for (;; newest++) {
        const uint8_t *taps[MAX_KERNEL], *groups = bytes + SHAPE_BYTES;
        for (int tap = 0; tap < layer.kernel; tap++) {
            const int past = *newest - tap * layer.dilation;
            taps[tap] = ring + (past < 0 ? past + layer.rows : past) * layer.inputs;
        }
        if (layer.is_last) {
            run_layer(layer, groups, taps, 0, scores);
            return;
        }
        bytes += bytes_of(layer);
        ring += layer.rows * layer.inputs;
        const shape next = shape_at(bytes);
        run_layer(layer, groups, taps, next_row(next, ring, newest + 1), scores);
        layer = next;
    }
}

void hc_sleeping_scores(int32_t *scores, int classes) {
    for (int n = 0; n < classes - 1; n++) scores[n] = 0;
    scores[classes - 1] = SLEEP_SCORE;
}
