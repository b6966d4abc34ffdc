/* digest.h: a hash of all of a text up to an offset. It is a chain over blocks, so a later run can carry it on from
 * one number and the last, partial block. Its results are stored. All-zero is the start of a text. */
#ifndef WEIR_CONNECTORS_INPUT_DIGEST_H
#define WEIR_CONNECTORS_INPUT_DIGEST_H

#include <weir/values.h>

enum { WEIR_DIGEST_BLOCK = 4096 };

typedef struct weir_digest {
    uint64_t offset;
    uint64_t chain; /* Of the whole blocks before `offset`. */
    uint8_t partial[WEIR_DIGEST_BLOCK];
} weir_digest;

void weir_digest_add(weir_digest *digest, weir_bytes bytes);
uint64_t weir_digest_value(const weir_digest *digest);

/* Prints are hashes of short stretches of text that leave out what changes when a file is saved anew: white space,
 * quotes and delimiters. None is 0, which stands for "too little text". */

enum { WEIR_PRINT_CHARACTERS = 1024 };

/* Of the first line that is not blank. Leaves `*text` after that line, or empty if it has no end. */
uint64_t weir_print_line(weir_bytes *text, bool *ended);
uint64_t weir_print_last_line(weir_bytes text);
/* Of the first WEIR_PRINT_CHARACTERS. */
uint64_t weir_print_opening(weir_bytes text);

#endif
