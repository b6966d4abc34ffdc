/* encoding.h: turns a stream of bytes in another encoding into UTF-8, before lines are looked for. */
#ifndef WEIR_FORMATS_ENCODING_H
#define WEIR_FORMATS_ENCODING_H

#include <weir/buffer.h>
#include <weir/error.h>

typedef struct weir_transcoder weir_transcoder; /* One for each stream, fed from its start. */

/* Gives NULL if `encoding` is NULL or UTF-8. Fails with WEIR_USAGE if iconv does not know it. */
weir_status weir_transcoder_new(const char *encoding, weir_transcoder **out, weir_error *err);
void weir_transcoder_free(weir_transcoder *transcoder);

/* Appends to `out` and advances `*in`. Part of a character stays in `*in`, to be given again with what follows.
 * Fails with WEIR_REFUSED at bytes that the encoding does not have. */
weir_status weir_transcode(weir_transcoder *transcoder, weir_bytes *in, weir_buf *out, weir_error *err);

#endif
