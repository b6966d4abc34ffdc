#include "base/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void weir_base64_encode(weir_bytes bytes, weir_buf *out) {
    size_t size = (bytes.size + 2) / 3 * 4;
    uint8_t *to = weir_buf_reserve(out, size);
    if (to == NULL) return;
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t left = bytes.size - at;
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++) bits = bits << 8 | (i < left ? bytes.data[at + i] : 0);
        for (size_t i = 0; i < 4; i++) *to++ = i <= left ? (uint8_t)alphabet[bits >> (18 - 6 * i) & 63] : '=';
    }
    out->size += size;
}

bool weir_base64_decode(weir_string text, uint8_t *to, size_t *size) {
    for (int i = 0; i < 2 && text.size > 0 && text.data[text.size - 1] == '='; i++) text.size--;
    uint32_t bits = 0;
    unsigned count = 0;
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(alphabet, text.data[i], sizeof alphabet - 1);
        if (found == NULL) return false;
        bits = bits << 6 | (uint32_t)(found - alphabet);
        count += 6;
        if (count < 8) continue;
        count -= 8;
        to[(*size)++] = (uint8_t)(bits >> count);
    }
    return count < 6;
}
