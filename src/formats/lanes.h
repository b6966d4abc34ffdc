/* lanes.h: looks at sixteen bytes at once, in the compiler's portable vectors. */
#ifndef WEIR_FORMATS_LANES_H
#define WEIR_FORMATS_LANES_H

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/digits.h"

enum { WEIR_LANES = 16 };
typedef uint8_t weir_lanes __attribute__((vector_size(WEIR_LANES)));
typedef int8_t weir_matches __attribute__((vector_size(WEIR_LANES))); /* What comparing lanes gives: 0 or -1 in each. */

WEIR_INLINE weir_lanes weir_lanes_at(const char *text) {
    weir_lanes lanes;
    memcpy(&lanes, text, sizeof lanes);
    return lanes;
}

/* A bit for each lane that matched. */
WEIR_INLINE unsigned weir_match_bits(weir_matches matches) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    uint64_t halves[2];
    memcpy(halves, &matches, sizeof halves);
    for (int i = 0; i < 2; i++) halves[i] = (halves[i] & 0x8040201008040201U) * WEIR_EACH_BYTE(1) >> 56;
    return (unsigned)(halves[0] | halves[1] << 8);
#endif
}

/* The first `a` or `b` in padded text, or `end`. */
WEIR_INLINE const char *weir_find_either(const char *at, const char *end, uint8_t a, uint8_t b) {
    for (; at < end; at += WEIR_LANES) {
        weir_lanes lanes = weir_lanes_at(at);
        unsigned found = weir_match_bits((lanes == a) | (lanes == b));
        if (WEIR_LIKELY(found != 0)) return WEIR_MIN(at + __builtin_ctz(found), end);
    }
    return end;
}

#endif
