/* digits.h: decimal digits, read and written eight at a time in a word. */
#ifndef WEIR_BASE_DIGITS_H
#define WEIR_BASE_DIGITS_H

#include "base/bytes.h"

#define WEIR_INLINE static inline __attribute__((always_inline))
#define WEIR_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Room that any weir_write_* needs. They return the end of the text, and may write past it. */
enum { WEIR_NUMBER_ROOM = 64 };

extern const uint64_t weir_powers_of_ten[20];

static inline bool weir_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Takes up to eight digits from `text`, which has eight readable bytes, and returns how many. */
WEIR_INLINE unsigned weir_scan_eight(const char *text, uint64_t *value) {
    uint64_t word = weir_load_u64(text) ^ WEIR_EACH_BYTE('0');
    uint64_t others = (word | (word + WEIR_EACH_BYTE(0x76))) & WEIR_EACH_BYTE(0x80);
    unsigned count = others != 0 ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word = count != 0 ? word << (64 - count * 8) : 0;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    *value = (uint32_t)(word * 10000 + (word >> 32));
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

/* Exactly `count` digits, from 1 to 8. */
WEIR_INLINE char *weir_write_padded(char *to, uint32_t value, unsigned count) {
    uint64_t word = (weir_spread_digits(value) | WEIR_EACH_BYTE('0')) >> (64 - count * 8);
    memcpy(to, &word, sizeof word);
    return to + count;
}

WEIR_INLINE char *weir_write_short(char *to, uint32_t value) {
    uint64_t word = weir_spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(word | UINT64_C(1) << 56) / 8;
    word = (word | WEIR_EACH_BYTE('0')) >> zeros * 8;
    memcpy(to, &word, sizeof word);
    return to + 8 - zeros;
}

WEIR_INLINE char *weir_write_uint64(char *to, uint64_t value) {
    const uint64_t eight = 100000000;
    if (value < eight) return weir_write_short(to, (uint32_t)value);
    uint64_t upper = value / eight;
    if (upper < eight)
        to = weir_write_short(to, (uint32_t)upper);
    else
        to = weir_write_padded(weir_write_short(to, (uint32_t)(upper / eight)), (uint32_t)(upper % eight), 8);
    return weir_write_padded(to, (uint32_t)(value % eight), 8);
}

WEIR_INLINE char *weir_write_int64(char *to, int64_t value) {
    *to = '-';
    return weir_write_uint64(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

#endif
