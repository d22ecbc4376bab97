/* What recogniser/fast.py calls: each portable stage along many frames or steps. */
#include "frame_features.h"
#include "meter.h"
#include "network.h"
#include "rule.h"

int meter_bytes(void) { return sizeof(hc_meter); }
int features_bytes(void) { return sizeof(hc_features); }
int network_bytes(void) { return sizeof(hc_network); }

int start_meter(hc_meter *meter, const hc_front_end *front_end) {
    hc_meter_start(meter, front_end);
    return 0;
}

int start_features(hc_features *state, const hc_front_end *front_end) {
    hc_features_start(state, front_end);
    return 0;
}

int start_network(hc_network *network, const uint8_t *layers, uint8_t *activations, int bytes) {
    hc_network_start(network, layers, activations, bytes);
    return 0;
}

int measure_portable(hc_meter *meter, const int16_t *samples, int frames, hc_measure *measures) {
    size_t count = (size_t)frames * HC_FRAME;
    while (hc_meter_push(meter, &samples, &count, measures))
        measures += meter->front_end->band_count;
    return 0;
}

int make_features(hc_features *state, const hc_measure *measures, int frames, uint8_t *features,
                  int width, uint8_t *asleep) {
    for (int n = 0; n < frames; n++, measures += state->front_end->band_count, features += width)
        asleep[n] = hc_features_next(state, measures, features);
    return 0;
}

int run_network(hc_network *network, const uint8_t *features, int steps, int inputs,
                int32_t *scores, int classes) {
    for (; steps--; features += inputs, scores += classes)
        hc_network_step(network, features, scores);
    return 0;
}

/* Writes the spans that close in these steps, and returns their number. */
int follow_rule(hc_detector *detector, const int32_t *scores, int steps, int classes,
                hc_span *closed) {
    int count = 0;
    for (; steps--; scores += classes)
        count += hc_detector_hear(detector, scores, classes, closed + count);
    return count;
}
