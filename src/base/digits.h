/* digits.h: decimal digits, read and written eight at a time in a word. */
#ifndef WEIR_BASE_DIGITS_H
#define WEIR_BASE_DIGITS_H

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/bytes.h"

#define WEIR_INLINE static inline __attribute__((always_inline))
#define WEIR_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Room that any weir_write_* needs. They return the end of the text, and may write past it. */
enum { WEIR_NUMBER_ROOM = 64 };

extern const uint64_t weir_powers_of_ten[20] __attribute__((visibility("hidden")));

static inline bool weir_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Takes up to eight digits from `text`, which has eight readable bytes, and returns how many. */
WEIR_INLINE unsigned weir_scan_eight(const char *text, uint64_t *value) {
    uint64_t word = weir_load_u64(text) ^ WEIR_EACH_BYTE('0');
    uint64_t others = (word | (word + WEIR_EACH_BYTE(0x76))) & WEIR_EACH_BYTE(0x80);
    unsigned count = others != 0 ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word = count != 0 ? word << (64 - count * 8) : 0;
    word = word * (10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FFU;
    word = word * (100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFFU;
    *value = word * (UINT64_C(10000) << 32 | 1) >> 32;
    return count;
}

/* Likewise for up to sixteen. */
WEIR_INLINE unsigned weir_scan_sixteen(const char *text, uint64_t *value) {
    unsigned count = weir_scan_eight(text, value);
    if (count < 8) return count;
    uint64_t rest;
    count = weir_scan_eight(text + 8, &rest);
    *value = *value * weir_powers_of_ten[count] + rest;
    return 8 + count;
}

/* The eight digits of a value below 10^8, as bytes from 0 to 9 in the order of text. */
WEIR_INLINE uint64_t weir_spread_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FU;
    return tens | (twos - tens * 10) << 8;
}

/* All sixteen digits of a value below 10^16. Returns a bit for each that is not zero. */
WEIR_INLINE unsigned weir_write_sixteen(char *to, uint64_t value) {
#ifdef __SSE2__
    __m128i eights = _mm_set_epi64x((int64_t)(value % 100000000), (int64_t)(value / 100000000));
    __m128i upper = _mm_srli_epi64(_mm_mul_epu32(eights, _mm_set1_epi64x(109951163)), 40);
    __m128i fours = _mm_add_epi64(
        _mm_shuffle_epi32(_mm_sub_epi32(eights, _mm_mul_epu32(upper, _mm_set1_epi64x(10000))), 0xB1), upper);
    upper = _mm_srli_epi16(_mm_mulhi_epu16(fours, _mm_set1_epi32(5243)), 3);
    __m128i twos =
        _mm_or_si128(upper, _mm_slli_epi32(_mm_sub_epi32(fours, _mm_madd_epi16(upper, _mm_set1_epi32(100))), 16));
    upper = _mm_mulhi_epu16(twos, _mm_set1_epi16(6554));
    __m128i ones = _mm_sub_epi16(_mm_slli_epi16(twos, 8), _mm_mullo_epi16(upper, _mm_set1_epi16(10 * 256 - 1)));
    _mm_storeu_si128((__m128i *)to, _mm_or_si128(ones, _mm_set1_epi8('0')));
    return (unsigned)_mm_movemask_epi8(_mm_cmpgt_epi8(ones, _mm_setzero_si128()));
#else
    unsigned not_zero = 0;
    for (int i = 15; i >= 0; i--, value /= 10) {
        to[i] = (char)('0' + value % 10);
        not_zero |= (unsigned)(to[i] != '0') << i;
    }
    return not_zero;
#endif
}

/* Exactly `count` digits, from 1 to 8. */
WEIR_INLINE char *weir_write_padded(char *to, uint32_t value, unsigned count) {
    uint64_t word = (weir_spread_digits(value) | WEIR_EACH_BYTE('0')) >> (64 - count * 8);
    memcpy(to, &word, sizeof word);
    return to + count;
}

/* Counting apart from writing lets the processor start on what follows. */
WEIR_INLINE unsigned weir_count_digits(uint64_t value) {
    unsigned fewest = (64 - (unsigned)__builtin_clzll(value | 1)) * 1233 >> 12; /* 1233 / 4096 is log10(2). */
    return fewest + ((value | 1) >= weir_powers_of_ten[fewest]);
}

/* Exactly `count` digits, from 1 to 20. */
WEIR_INLINE char *weir_write_digits(char *to, uint64_t value, unsigned count) {
    if (count <= 8) return weir_write_padded(to, (uint32_t)value, count);
    if (count > 16) {
        const uint64_t sixteen = UINT64_C(10000000000000000);
        to = weir_write_padded(to, (uint32_t)(value / sixteen), count - 16);
        value %= sixteen;
        count = 16;
    }
    weir_write_sixteen(to, value * weir_powers_of_ten[16 - count]);
    return to + count;
}

WEIR_INLINE char *weir_write_uint64(char *to, uint64_t value) {
    return weir_write_digits(to, value, weir_count_digits(value));
}

WEIR_INLINE char *weir_write_int64(char *to, int64_t value) {
    *to = '-';
    return weir_write_uint64(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

#endif
