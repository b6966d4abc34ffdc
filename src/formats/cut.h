/* cut.h: where records end. Cutting, decoding and locating all go by this one rule.
 * A record ends at a line break outside quotes. In CSV, only a quote that starts a cell opens quotes: 5" is plain text.
 */
#ifndef WEIR_FORMATS_CUT_H
#define WEIR_FORMATS_CUT_H

#include "formats/format.h"

/* The line break that ends the record at `start`, or NULL. */
const char *weir_record_end(const weir_layout *layout, const char *start, const char *end);

/* Takes the first record off `*rest`, and gives it without its line break. */
static inline weir_string weir_take_record(const weir_layout *layout, weir_string *rest) {
    const char *end = weir_record_end(layout, rest->data, rest->data + rest->size);
    weir_string record = {rest->data, end != NULL ? (size_t)(end - rest->data) : rest->size};
    rest->data += record.size + (end != NULL);
    rest->size -= record.size + (end != NULL);
    return record;
}

/* The quote that closes a cell whose text starts at `at`, or NULL. */
const char *weir_closing_quote(const char *at, const char *end);

uint64_t weir_count_byte(weir_string text, uint8_t byte);

static inline bool weir_is_padding(char c, uint8_t delimiter) {
    return (c == ' ' || c == '\t' || c == '\r' || c == '\n') && c != (char)delimiter;
}

#endif
