/* What the bank and the recogniser share: the filters, the gains and the small array. The
 * constants are those of bank/config.py.
 *
 * LANES frames are worked side by side. A row holds the same sample of each, so the innermost
 * loop is always over a row, and compilers turn it into a few aligned vector operations. The rows
 * before row 0 hold what came before each frame. */
#include "engine.h"

enum { MAX_CHANNELS = 32, MAX_OCTAVES = 8, MAX_TAPS = 64, MAX_ARRAY = 16, MAX_LIMITS = 128 };
enum { BAND_SHIFT = 11, STEPS = 16, LOUDEST = 32767, LARGEST_BYTE = 127 };
enum { LANES = 32, MAX_ROWS = 1024, PAST = 64 };
#define EACH_LANE for (int l = 0; l < LANES; l++)

typedef uint8_t Bytes[LANES];
typedef int16_t Shorts[LANES];
typedef int32_t Ints[LANES];

/* Filled in by `packed` in bank/packing.py, which says what the tables are. */
typedef struct {
    int32_t channels, span, classes, threshold, limit_count, symmetric;
    int32_t octave[MAX_CHANNELS], length[MAX_CHANNELS], lags[MAX_ARRAY];
    int16_t taps[MAX_CHANNELS][MAX_TAPS], folded[MAX_CHANNELS][MAX_TAPS];
    int8_t limits[STEPS][MAX_LIMITS], rank[MAX_ARRAY][MAX_ARRAY];
} Bands;

/* Fills the `past` rows before `rows` from the frame before each. That of lane 0 is in `carry`,
 * which then gets the end of the last lane. A sample has `size` bytes. */
INLINE void prepend(void *rows, int count, int past, int size, void *carry) {
    for (int i = 1; i <= past; i++) {
        char *row = (char *)rows - i * size * LANES, *kept = (char *)carry + (i - 1) * size;
        const char *later = row + count * size * LANES;
        memcpy(row, kept, size);
        memcpy(row + size, later, (LANES - 1) * size);
        memcpy(kept, later + (LANES - 1) * size, size);
    }
}

/* Two values of each lane, because processors multiply and add two terms in one instruction. */
typedef int16_t Pairs[LANES][2];

/* One or two filters on the same rows. Output i is the sum over even k < terms of taps k and k + 1
 * times the pair x[i + k]. With a `mirror`, each term but the last is first reduced by
 * its like in the pair mirror[i - k]. */
typedef struct {
    const Pairs *x, *mirror;
    const int16_t (*taps)[MAX_TAPS];
    int filters, terms;
} Filter;

/* Writes the outputs' magnitudes. The second filter's `count` rows follow the first's. */
typedef void Fir(Filter filter, int count, Ints *restrict out);

/* Shifts each lane of the magnitudes down, and saturates them at LARGEST_BYTE. */
typedef void Narrow(const Ints *restrict band, int count, const Ints shifts, Bytes *restrict out);

/* The loops that need instructions which no compiler finds by itself. */
typedef struct {
    Fir *fir;
    Narrow *narrow;
} Kernels;

static void narrow_portable(const Ints *restrict band, int count, const Ints shifts,
                            Bytes *restrict out) {
    for (int i = 0; i < count; i++)
        EACH_LANE out[i][l] = MIN(band[i][l] >> shifts[l], LARGEST_BYTE);
}

static void fir_portable(Filter f, int count, Ints *restrict out) {
    static const Pairs zeros;
    for (int n = 0; n < f.filters; n++)
        for (int i = 0; i < count; i++) {
            uint32_t sums[LANES] = {0};
            for (int k = 0; k < f.terms; k += 2) {
                const int16_t(*x)[2] = f.x[i + k];
                const int16_t(*mirror)[2] = f.mirror ? f.mirror[i - k] : zeros;
                const int16_t tap = f.taps[n][k], next_tap = f.taps[n][k + 1];
                const int16_t mask = -(k + 2 < f.terms);
                EACH_LANE {
                    int16_t a = x[l][0] - mirror[l][0], b = x[l][1] - (mirror[l][1] & mask);
                    sums[l] += a * tap + b * next_tap;
                }
            }
            EACH_LANE out[n * count + i][l] = abs((int32_t)sums[l]) >> BAND_SHIFT;
        }
}

static const Kernels KERNELS_portable = {fir_portable, narrow_portable};

#ifdef __x86_64__
TARGET_avx2 static void narrow_avx2(const Ints *restrict band, int count, const Ints shifts,
                                    Bytes *restrict out) {
    /* Packing saturates, but it interleaves the halves of its operands. */
    const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    __m256i by[LANES / 8];
    memcpy(by, shifts, sizeof by);
    for (int i = 0; i < count; i++) {
#define SHIFTED(p) _mm256_srlv_epi32(((const __m256i *)band[i])[p], by[p])
        __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(SHIFTED(0), SHIFTED(1)),
                                           _mm256_packs_epi32(SHIFTED(2), SHIFTED(3)));
        *(__m256i *)out[i] = _mm256_permutevar8x32_epi32(bytes, in_order);
    }
}

/* The sizes are constants in `rows`, so that its sums stay in registers. */
#define DEFINE_FIR(variant, BITS)                                                                 \
    TARGET_##variant INLINE void rows_##variant(Filter f, int filters, int folded, int count,     \
                                                Ints *restrict out) {                             \
        typedef __m##BITS##i Vector;                                                              \
        typedef uint32_t Sums __attribute__((vector_size(BITS / 8), may_alias));                  \
        enum { PARTS = 32 * LANES / BITS };                                                       \
        for (int i = 0; i < count; i++) {                                                         \
            Sums sums[2][PARTS] = {0};                                                            \
            int k = 0;                                                                            \
            _Pragma("GCC unroll 2") for (; k < f.terms - 2; k += 2) ADD_PAIR(variant, BITS, ~0u); \
            ADD_PAIR(variant, BITS, 0xffff);                                                      \
            for (int n = 0; n < filters; n++)                                                     \
                for (int p = 0; p < PARTS; p++)                                                   \
                    ((Sums *)out[n * count + i])[p] =                                             \
                        (Sums)_mm##BITS##_abs_epi32((Vector)sums[n][p]) >> BAND_SHIFT;            \
        }                                                                                         \
    }                                                                                             \
    TARGET_##variant static void fir_##variant(Filter f, int count, Ints *restrict out) {         \
        if (f.filters == 2 && f.mirror) rows_##variant(f, 2, 1, count, out);                      \
        else if (f.filters == 2) rows_##variant(f, 2, 0, count, out);                             \
        else if (f.mirror) rows_##variant(f, 1, 1, count, out);                                   \
        else rows_##variant(f, 1, 0, count, out);                                                 \
    }

#define ADD_PAIR(variant, BITS, mask)                                                             \
    for (int p = 0; p < PARTS; p++) {                                                             \
        Vector pair = ((const Vector *)f.x[i + k])[p];                                            \
        Sums mirror = {0};                                                                        \
        if (folded) mirror = ((const Sums *)f.mirror[i - k])[p] & mask;                           \
        pair = _mm##BITS##_sub_epi16(pair, (Vector)mirror);                                       \
        for (int n = 0, taps; n < filters; n++) {                                                 \
            memcpy(&taps, f.taps[n] + k, sizeof taps);                                            \
            ADD_PRODUCTS_##variant(sums[n][p], pair, _mm##BITS##_set1_epi32(taps));               \
        }                                                                                         \
    }

#define ADD_PRODUCTS_avx2(sum, a, b) sum += (Sums)_mm256_madd_epi16(a, b)
#define ADD_PRODUCTS_avx512(sum, a, b) sum = (Sums)_mm512_dpwssd_epi32((Vector)sum, a, b)
DEFINE_FIR(avx2, 256)
DEFINE_FIR(avx512, 512)
static const Kernels KERNELS_avx2 = {fir_avx2, narrow_avx2};
static const Kernels KERNELS_avx512 = {fir_avx512, narrow_avx2};
#endif

/* The input at the rate of one octave after another. */
typedef struct {
    _Alignas(64) Shorts x[PAST + MAX_ROWS], halved[MAX_ROWS / 2];
    /* If the input is `smooth`, these hold its differences, each with the next and with the one
     * before. Otherwise `forward` holds each sample with the next. */
    Pairs forward[PAST + MAX_ROWS], backward[PAST + MAX_ROWS];
    int smooth;
    int16_t carry[MAX_OCTAVES][PAST];
} Octave;

/* A vector that every processor has, and can interleave with another in two instructions. */
typedef int16_t Eight __attribute__((vector_size(16), aligned(2), may_alias));

INLINE void interleave(Eight a, Eight b, Eight out[2]) {
    out[0] = (Eight){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
    out[1] = (Eight){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
}

INLINE void pair(const Shorts a, const Shorts b, Pairs out) {
    for (int l = 0; l < LANES; l += 8)
        interleave(*(Eight *)&a[l], *(Eight *)&b[l], (Eight *)out[l]);
}

/* Takes the next `frames` frames of `count` samples. The other lanes are silent. */
INLINE void load(Octave *octave, const int16_t *samples, int frames, int count) {
    for (int l = 0; l < LANES; l += 8)
        for (int i = 0; i < count; i += 8) {
            Eight rounds[4][8]; /* three rounds of interleaving transpose a square */
            for (int n = 0, at = l * count + i; n < 8; n++, at += count)
                rounds[0][n] = l + n < frames ? *(const Eight *)&samples[at] : (Eight){0};
            for (int r = 0; r < 3; r++)
                for (int n = 0; n < 4; n++)
                    interleave(rounds[r][n], rounds[r][n + 4], rounds[r + 1] + 2 * n);
            for (int n = 0; n < 8; n++) *(Eight *)&octave->x[PAST + i + n][l] = rounds[3][n];
        }
}

/* Moves to octave `number`, which has `count` rows, from the one before it.
 *
 * A symmetric filter needs only half the products if the samples of equal taps are added first,
 * but their sum has 17 bits. The differences of neighbouring samples are nearly always small
 * enough, and the taps' running sum gives the same output from them, because no DC passes. */
INLINE void descend(const Bands *bands, Octave *restrict octave, int number, int count) {
    Shorts *x = octave->x + PAST, *halved = octave->halved;
    for (int i = 0; number && i < count; i++) /* through HALF_BAND */
        EACH_LANE {
#define AROUND(k) (x[2 * i - 4 - k][l] + x[2 * i - 4 + k][l])
            int32_t sum = 256 * x[2 * i - 4][l] + 150 * AROUND(1) - 25 * AROUND(3) + 3 * AROUND(5);
            halved[i][l] = clip((sum + 256 - (sum < 0)) >> 9, -LOUDEST, LOUDEST);
        }
    if (number) memcpy(x, halved, count * sizeof *x);
    prepend(x, count, PAST, sizeof **x, octave->carry[number]);

    uint16_t steepest[LANES] = {0}, any = 0;
    for (int i = 1 - PAST; i < count; i++)
        EACH_LANE steepest[l] |= MAX(x[i][l], x[i - 1][l]) - MIN(x[i][l], x[i - 1][l]);
    EACH_LANE any |= steepest[l];
    octave->smooth = bands->symmetric && any < 1 << 14;
    Pairs *forward = octave->forward + PAST, *backward = octave->backward + PAST;
    if (octave->smooth)
        for (int i = 2 - PAST; i < count; i++) {
            Shorts earlier, later;
            EACH_LANE earlier[l] = x[i - 1][l] - x[i - 2][l], later[l] = x[i][l] - x[i - 1][l];
            pair(earlier, later, forward[i - 1]);
            pair(later, earlier, backward[i]);
        }
    else
        for (int i = -PAST; i < count - 1; i++) pair(x[i], x[i + 1], forward[i]);
}

/* Filters channel c, and the next one with it if that is as long. Returns how many it took. */
INLINE int filter(Kernels kernels, const Bands *bands, const Octave *octave, int c, int count,
                  Ints *out) {
    const int length = bands->length[c];
    const int filters = 1 + (c + 1 < bands->channels && bands->length[c + 1] == length &&
                             bands->octave[c + 1] == bands->octave[c]);
    const Pairs *oldest = octave->forward + PAST + 1 - length, *newest = octave->backward + PAST;
    if (octave->smooth)
        kernels.fir((Filter){oldest + 1, newest, bands->folded + c, filters, length / 2}, count,
                    out);
    else
        kernels.fir((Filter){oldest, NULL, bands->taps + c, filters, length}, count, out);
    return filters;
}

/* Each frame's `log_steps` of its summed magnitudes, after a shift by `octave` less `down`. */
INLINE void find_levels(const Ints *restrict band, int count, int octave, int down, Ints levels) {
    uint32_t totals[LANES] = {0};
    for (int i = 0; i < count; i++) EACH_LANE totals[l] += band[i][l];
    EACH_LANE {
        uint32_t value = MAX(totals[l] << octave >> down, STEPS), shift = 27 - __builtin_clz(value);
        levels[l] = STEPS * shift + (value >> shift) - STEPS;
    }
}

/* The rows of one channel on their way through the array, and what each channel carries over. */
typedef struct {
    _Alignas(64) Bytes coarse[MAX_ROWS], ranks[PAST + MAX_ROWS];
    Bytes best[PAST + MAX_ROWS], votes[PAST + MAX_ROWS];
    struct {
        uint8_t ranks[MAX_ARRAY], best[2];
    } carry[MAX_CHANNELS];
} Columns;

/* The sizes of an array. Where they are constants, its loops unroll and then vectorise. */
typedef struct {
    int limits, classes;
    const int32_t *lags;
} Shape;

/* For each i from `first` to before `stop`, row i of `best` gets the most votes of the column whose
 * last sample is in row i, and row i + 1 of `holders` the class that has them. */
INLINE void count_votes(const Bands *bands, Shape shape, const Bytes *restrict rows,
                        const Bytes *restrict limits, int first, int stop, Bytes *restrict best,
                        Bytes *restrict holders) {
    rows -= bands->span - 1;
    int8_t least[MAX_ARRAY][MAX_ARRAY][LANES];
    for (int class = 0; class < shape.classes; class++)
        for (int k = 0; k < shape.lags[class]; k++)
            memcpy(least[class][k], limits[bands->rank[class][k]], LANES);
    for (int i = first; i < stop; i++)
        EACH_LANE {
            uint8_t most = 0, holder = 0, below = 0;
#pragma GCC unroll 4
            for (int class = 0; class < shape.classes; class++) {
                uint8_t up_to = 0; /* the votes for this class and the lower ones */
                for (int k = 0; k < shape.lags[class]; k++)
                    up_to += (int8_t)rows[i + k][l] > least[class][k][l];
                uint8_t votes = up_to - below;
                holder = votes > most ? class + 1 : holder;
                most = MAX(most, votes);
                below = up_to;
            }
            best[i][l] = most;
            if (holders) holders[i + 1][l] = holder;
        }
}

/* Counts the votes of all columns. A negative gain silences a frame.
 *
 * The array only compares an amplified sample with a few limits, so the limits take the fine part
 * of the gain and a sample fits a byte. A frame's first columns also hold samples of another gain.
 * They are counted from ranks: the number of limits that each sample exceeds. */
INLINE void vote(Narrow *narrow, const Bands *bands, Shape shape, const Ints *band, int count,
                 const Ints gains, Columns *restrict columns, int c, Bytes *restrict holders) {
    Bytes *coarse = columns->coarse, *ranks = columns->ranks + PAST, *best = columns->best + PAST;
    Bytes limits[MAX_LIMITS], rank_limits[MAX_LIMITS];
    Ints shifts;
    EACH_LANE { /* where a magnitude would be shifted up, the limits are shifted down */
        int shift = gains[l] < 0 ? 31 : gains[l] / STEPS - BAND_SHIFT;
        shifts[l] = MAX(shift, 0);
        for (int n = 0; n < shape.limits; n++)
            limits[n][l] = bands->limits[gains[l] & (STEPS - 1)][n] >> MAX(-shift, 0);
    }
    for (int n = 0; n < shape.limits; n++) memset(rank_limits[n], n, LANES);
    narrow(band, count, shifts, coarse);
    const int span = bands->span, mixed = MIN(span, count);
    /* Only the rows at both ends of a frame need ranks. */
    for (int i = 0; i < count; i = i + 1 == span ? MAX(span, count - span) : i + 1)
        EACH_LANE {
            uint8_t rank = 0;
            for (int n = 0; n < shape.limits; n++)
                rank += (int8_t)coarse[i][l] > (int8_t)limits[n][l];
            ranks[i][l] = rank;
        }
    prepend(ranks, count, span, 1, columns->carry[c].ranks);
    count_votes(bands, shape, ranks, rank_limits, -1, mixed, best, holders);
    count_votes(bands, shape, coarse, limits, mixed, count, best, holders);
}

/* Compiled once, and for size, since no trained model has such an array. */
__attribute__((noinline, cold))
static void vote_in_any_array(const Bands *bands, const Ints *band, int count, const Ints gains,
                              Columns *columns, int c, Bytes *holders) {
    const Shape shape = {bands->limit_count, bands->classes, bands->lags};
    vote(narrow_portable, bands, shape, band, count, gains, columns, c, holders);
}

/* Row i of `votes` gets the votes of the edge that sample i decides, or 0, and row i of `holders`
 * its class. That edge's phase is span + 1 earlier. The first `early` samples end no column. */
INLINE void find_edges(Kernels kernels, const Bands *bands, Columns *columns, int c,
                       const Ints *band, int count, const Ints gains, int early, Bytes *holders) {
    static const int32_t USUAL_LAGS[MAX_ARRAY] = {0, 1, 2, 4};
    Bytes *best = columns->best + PAST, *votes = columns->votes + PAST;
    if (bands->limit_count == 7 && !memcmp(bands->lags, USUAL_LAGS, sizeof USUAL_LAGS))
        vote(kernels.narrow, bands, (Shape){7, 4, USUAL_LAGS}, band, count, gains, columns, c,
             holders);
    else
        vote_in_any_array(bands, band, count, gains, columns, c, holders);
    for (int n = 0; n < early; n++) best[n % count][n / count] = 0;
    prepend(best, count, 2, 1, columns->carry[c].best);
    const uint8_t threshold = bands->threshold;
    for (int i = 0; i < count; i++)
        EACH_LANE {
            uint8_t here = best[i - 1][l], above = best[i - 2][l] + 1;
            uint8_t least = MAX(above, best[i][l]);
            votes[i][l] = here & -(here >= MAX(least, threshold));
        }
}
