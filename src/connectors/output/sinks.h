/* sinks.h: the two sinks of text. Each fills in its hooks and state. */
#ifndef WEIR_CONNECTORS_OUTPUT_SINKS_H
#define WEIR_CONNECTORS_OUTPUT_SINKS_H

#include "connectors/endpoint.h"
#include "formats/format.h"

/* Their `config`. */
typedef struct weir_text_output {
    const weir_endpoint *endpoint;
    const weir_output_format *format;
    const char *location;
    const char *extension;               /* Of a directory's parts. Empty for a single file. */
    int fd;                              /* Of a standard stream, or -1. */
    struct weir_shared_output *together; /* What the instances of a file sink share. */
} weir_text_output;

void weir_encode_text(weir_context *ctx, const void *record, weir_buf *out);

/* A directory or a single file, with a two-phase commit. */
weir_status weir_write_files(weir_sink *sink, weir_text_output *output, weir_arena *arena, weir_error *err);
/* Standard output, a FIFO or a device. Records leave at once, and cannot be taken back. */
void weir_write_stream(weir_sink *sink);

#endif
