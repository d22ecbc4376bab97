/* Small steps of arithmetic that the recogniser's sources share. */
#ifndef HOUGHCHIP_INTEGERS_H
#define HOUGHCHIP_INTEGERS_H

#include <stdint.h>

enum { LARGEST_TERM = 127 };

static inline int32_t smaller(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

static inline int32_t clipped(int32_t value, int32_t least, int32_t most) {
    return smaller(larger(value, least), most);
}

static inline int32_t term(int32_t value) { return clipped(value, -LARGEST_TERM, LARGEST_TERM); }

#endif
