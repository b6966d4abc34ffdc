/* lines.h: the lines of a text file, or of standard input. */
#ifndef WEIR_CLI_STATE_LINES_H
#define WEIR_CLI_STATE_LINES_H

#include <weir/error.h>
#include <weir/values.h>

/* `text` is trimmed and not empty, and has WEIR_JSON_PADDING readable bytes after it. Lines count from 1. */
typedef weir_status weir_line_visitor(void *context, uint64_t number, weir_string text, weir_error *err);

/* `path` may be "-". */
weir_status weir_each_line(const char *path, weir_line_visitor *visit, void *context, weir_error *err);

#endif
