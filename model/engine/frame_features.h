/* From a frame's measures to its features, and sleep. recogniser/golden.py defines them.
 *
 * It is portable as meter.h is. Several networks can share one meter and its features.
 */
#ifndef HOUGHCHIP_FRAME_FEATURES_H
#define HOUGHCHIP_FRAME_FEATURES_H

#include "meter.h"

enum {
    HC_MAX_FEATURES = 4 * HC_MAX_BANDS + 2, /* of a frame */
    HC_EARLIER_BLOCKS = 3                   /* of frames, in a noise floor */
};

typedef struct {
    const hc_front_end *front_end;
    int16_t levels[HC_MAX_BANDS];        /* of the frame before */
    int16_t least_now[HC_MAX_BANDS];     /* each band's least level in the present block */
    int16_t least_earlier[HC_EARLIER_BLOCKS][HC_MAX_BANDS]; /* the newest block first */
    int32_t in_block;                    /* frames of the present block so far */
    int32_t loudest, peak;
    int32_t quiet_run; /* quiet frames in a row */
    int32_t waking;    /* frames to come that have no periods */
} hc_features;

/* Starts a stream. `front_end` must outlive the state. */
void hc_features_start(hc_features *state, const hc_front_end *front_end);

/* Writes the next frame's features, and returns 1 if the frame is asleep, or else 0. */
int hc_features_next(hc_features *state, const hc_measure *measures, uint8_t *features);

#endif
