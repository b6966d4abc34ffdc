/* error.h: helpers for errors that gain context on their way up. */
#ifndef WEIR_BASE_ERROR_H
#define WEIR_BASE_ERROR_H

#include <stdarg.h>
#include <weir/error.h>

weir_status weir_fail_v(weir_error *err, weir_status status, const char *format, va_list arguments) WEIR_PRINTF(3, 0);
/* Appends ": " and the text of `number`. The status is WEIR_NOT_FOUND, WEIR_EXISTS, WEIR_NO_MEMORY or WEIR_IO. */
weir_status weir_fail_errno(weir_error *err, int number, const char *format, ...) WEIR_PRINTF(3, 4);
/* Puts "prefix: " before the message, and returns its status. */
weir_status weir_error_prefix(weir_error *err, const char *format, ...) WEIR_PRINTF(2, 3);

static inline weir_status weir_out_of_memory(weir_error *err) {
    weir_fail(err, WEIR_NO_MEMORY, "out of memory");
    return WEIR_NO_MEMORY;
}

#endif
