#include "connectors/input/digest.h"

#include <weir/connector.h>

#include "base/bytes.h"
#include "base/hash.h"

static uint64_t chained(uint64_t chain, const uint8_t *block, size_t size) {
    return weir_mix(chain ^ weir_hash((weir_bytes){block, size}));
}

void weir_digest_add(weir_digest *digest, weir_bytes bytes) {
    for (weir_reader reader = weir_reader_of(bytes); reader.left != 0;) {
        size_t held = digest->offset % WEIR_DIGEST_BLOCK;
        weir_bytes piece = weir_take(&reader, WEIR_MIN(reader.left, WEIR_DIGEST_BLOCK - held));
        digest->offset += piece.size;
        if (piece.size < WEIR_DIGEST_BLOCK) memcpy(digest->partial + held, piece.data, piece.size);
        if (held + piece.size == WEIR_DIGEST_BLOCK)
            digest->chain = chained(digest->chain, held == 0 ? piece.data : digest->partial, WEIR_DIGEST_BLOCK);
    }
}

uint64_t weir_digest_value(const weir_digest *digest) {
    return chained(digest->chain, digest->partial, digest->offset % WEIR_DIGEST_BLOCK);
}

static bool ends_line(uint8_t byte) {
    return byte == '\n' || byte == '\r';
}

static bool counts(uint8_t byte) {
    return byte > ' ' && byte != '"' && byte != ',' && byte != ';' && byte != '|';
}

static uint64_t print_of(const uint8_t *kept, size_t size) {
    return size != 0 ? weir_hash((weir_bytes){kept, size}) | 1 : 0;
}

uint64_t weir_print_line(weir_bytes *text, bool *ended) {
    uint8_t kept[WEIR_PRINT_CHARACTERS];
    size_t size = 0;
    size_t at = 0;
    for (; at < text->size && !(size != 0 && ends_line(text->data[at])); at++)
        if (size < sizeof kept && counts(text->data[at])) kept[size++] = text->data[at];
    *ended = at < text->size;
    if (at != 0) *text = (weir_bytes){text->data + at, text->size - at};
    return print_of(kept, size);
}

uint64_t weir_print_last_line(weir_bytes text) {
    size_t start = text.size;
    while (start != 0 && !counts(text.data[start - 1])) start--;
    while (start != 0 && !ends_line(text.data[start - 1])) start--;
    bool ended;
    return weir_print_line(&(weir_bytes){text.data + start, text.size - start}, &ended);
}

uint64_t weir_print_opening(weir_bytes text) {
    uint8_t kept[WEIR_PRINT_CHARACTERS];
    size_t size = 0;
    for (size_t at = 0; at < text.size && size < sizeof kept; at++)
        if (counts(text.data[at])) kept[size++] = text.data[at];
    return size == sizeof kept ? print_of(kept, size) : 0;
}
