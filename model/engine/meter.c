/* The portable meter. See meter.h. */
#include "measuring.h"

void hc_meter_start(hc_meter *meter, const hc_front_end *front_end) {
    meter->front_end = front_end;
    meter->filled = 0;
    for (int octave = 0; octave < HC_OCTAVES; octave++)
        for (int n = 0; n < HC_PAST; n++) meter->past[octave][n] = 0;
    for (int b = 0; b < front_end->band_count; b++) {
        hc_band_state *state = &meter->bands[b];
        state->first[0] = state->first[1] = state->second[0] = state->second[1] = 0;
        state->best[0] = state->best[1] = state->best[2] = 0;
        state->scaled = 0;
        state->counters = 0;
        state->since_crossing = state->since_edge = LONGEST_TIME;
        state->sums.magnitudes = state->sums.periods = 0;
        end_frame(&front_end->bands[b], state); /* a frame of silence came before */
    }
}

/* Writes the band's wave. The two samples before `x` are its past. */
static void filter(const hc_band *band, hc_band_state *state, const int32_t *x, int count,
                   int32_t *wave) {
    const hc_resonator a = band->resonators[0], b = band->resonators[1];
    int32_t y1 = state->first[0], y2 = state->first[1];
    int32_t z1 = state->second[0], z2 = state->second[1];
    int32_t magnitudes = state->sums.magnitudes;
    for (int n = 0; n < count; n++) {
        const int32_t unity = 1 << UNITY_BITS;
        int32_t y = (a.feedback * y1 - a.damping * y2 + a.gain * (x[n] - x[n - 2])) / unity;
        int32_t z = (b.feedback * z1 - b.damping * z2 + b.gain * (y - y2)) / unity;
        y2 = y1, y1 = y;
        z2 = z1, z1 = z;
        magnitudes += (z < 0 ? -z : z) >> MAGNITUDE_SHIFT;
        wave[n] = z;
    }
    state->first[0] = y1, state->first[1] = y2;
    state->second[0] = z1, state->second[1] = z2;
    state->sums.magnitudes = magnitudes;
}

/* Runs the array on a wave, and adds the times between its edges to the band's sums. */
static void time_edges(hc_band_state *state, const int32_t *wave, int count) {
    int32_t before = state->scaled;
    int32_t newer = state->best[0], middle = state->best[1], older = state->best[2];
    int32_t since_crossing = state->since_crossing, since_edge = state->since_edge;
    uint32_t counters = state->counters;
    for (int n = 0; n < count; n++) {
        int32_t now = clipped(wave[n] >> state->shift, -LARGEST_SCALED, LARGEST_SCALED);
        since_crossing += FINE;
        since_edge += FINE;
        if (before <= 0 && now > 0) since_crossing = FINE * now / (now - before);
        before = now;
        if (middle >= THRESHOLD && middle > older && middle >= newer) {
            if (since_crossing < since_edge && since_edge < LONGEST_TIME) {
                state->sums.periods++;
                state->sums.total += since_edge - since_crossing;
            }
            since_edge = since_crossing;
        }
        counters = (counters << 8) + VOTES[clipped(now, 0, MOST_HEARD)];
        older = middle, middle = newer;
        newer = larger((int32_t)(counters >> 28), (int32_t)(counters >> 24 & 15));
    }
    state->scaled = before;
    state->best[0] = newer, state->best[1] = middle, state->best[2] = older;
    /* All times from the longest on act alike, so it is enough to limit them here. */
    state->since_crossing = smaller(since_crossing, LONGEST_TIME);
    state->since_edge = smaller(since_edge, LONGEST_TIME);
    state->counters = counters;
}

static void measure_block(hc_meter *meter) {
    const hc_band *bands = meter->front_end->bands;
    int32_t known[HC_PAST + HC_BLOCK], wave[HC_BLOCK], *samples = known + HC_PAST;
    int b = meter->front_end->band_count - 1;
    for (int n = 0; n < HC_BLOCK; n++) samples[n] = meter->block[n] * (1 << FRACTION_BITS);
    for (int octave = 0; b >= 0; octave++) {
        const int count = HC_BLOCK >> octave;
        for (int n = 0; n < HC_PAST; n++) known[n] = meter->past[octave][n];
        for (int n = 0; n < HC_PAST; n++) meter->past[octave][n] = known[count + n];
        for (; b >= 0 && bands[b].octave == octave; b--) {
            filter(&bands[b], &meter->bands[b], samples, count, wave);
            if (bands[b].has_edges) time_edges(&meter->bands[b], wave, count);
        }
        for (int n = 0; n < count / 2; n++) wave[n] = halved(known + 2 * n + 1);
        for (int n = 0; n < count / 2; n++) samples[n] = wave[n];
    }
}

int hc_meter_push(hc_meter *meter, const int16_t **samples, size_t *count, hc_measure *measures) {
    while (*count && meter->filled < HC_FRAME) {
        const size_t waiting = (size_t)meter->filled % HC_BLOCK, room = HC_BLOCK - waiting;
        const size_t taken = *count < room ? *count : room;
        for (size_t n = 0; n < taken; n++) meter->block[waiting + n] = (*samples)[n];
        *samples += taken;
        *count -= taken;
        meter->filled += (int32_t)taken;
        if (taken == room) measure_block(meter);
    }
    if (meter->filled < HC_FRAME) return 0;
    meter->filled = 0;
    for (int b = 0; b < meter->front_end->band_count; b++)
        measures[b] = end_frame(&meter->front_end->bands[b], &meter->bands[b]);
    return 1;
}
