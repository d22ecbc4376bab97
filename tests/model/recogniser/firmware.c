/* Runs the portable sources as firmware would, and prints each step's scores and each span.
 *
 * It reads the files front_end, layers, rule and samples. Its arguments are the numbers of features
 * in a step of two frames and of classes.
 */
#include <stdio.h>
#include <stdlib.h>

#include "frame_features.h"
#include "network.h"
#include "rule.h"

static size_t read_file(const char *name, void *contents, size_t room) {
    return fread(contents, 1, room, fopen(name, "rb"));
}

static void print_span(hc_span span) {
    printf("span %d %d %d %d\n", (int)span.first, (int)span.last, (int)span.label, (int)span.lead);
}

int main(int count, char **arguments) {
    static int16_t samples[1 << 18];
    static uint8_t layers[1 << 16], activations[4096];
    hc_front_end front_end;
    hc_rule rule;
    hc_meter meter;
    hc_features state;
    hc_network network;
    hc_detector detector;
    hc_measure measures[HC_MAX_BANDS];
    uint8_t features[2 * HC_MAX_FEATURES];
    int32_t scores[256];
    hc_span closed;
    if (count != 3) return 2;
    const int frame_features = atoi(arguments[1]) / 2, classes = atoi(arguments[2]);

    const int16_t *next = samples;
    const int16_t *end = samples + read_file("samples", samples, sizeof samples) / 2;
    read_file("front_end", &front_end, sizeof front_end);
    read_file("layers", layers, sizeof layers);
    read_file("rule", &rule, sizeof rule);
    hc_meter_start(&meter, &front_end);
    hc_features_start(&state, &front_end);
    hc_network_start(&network, layers, activations, sizeof activations);
    hc_detector_start(&detector, &rule);

    for (int frames = 0; next < end;) {
        size_t piece = (size_t)(rand() % (rand() % 2 ? 3 : 1000)); /* from none to several frames */
        if (piece > (size_t)(end - next)) piece = (size_t)(end - next);
        while (hc_meter_push(&meter, &next, &piece, measures)) {
            uint8_t *own = features + frames % 2 * frame_features;
            int is_asleep = hc_features_next(&state, measures, own);
            if (++frames % 2) continue;
            if (is_asleep) hc_sleeping_scores(scores, classes);
            else hc_network_step(&network, features, scores);
            printf("scores");
            for (int n = 0; n < classes; n++) printf(" %d", (int)scores[n]);
            printf("\n");
            if (hc_detector_hear(&detector, scores, classes, &closed)) print_span(closed);
        }
    }
    if (detector.span.label != HC_NO_LABEL) print_span(detector.span);
    return 0;
}
