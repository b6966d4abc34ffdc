#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

weir_status weir_fail_v(weir_error *err, weir_status status, const char *format, va_list arguments) {
    char message[sizeof err->message];
    if (vsnprintf(message, sizeof message, format, arguments) >= (int)sizeof message)
        memcpy(message + sizeof message - sizeof "...", "...", sizeof "...");
    memcpy(err->message, message, strlen(message) + 1);
    err->status = status;
    return status;
}

weir_status weir_fail(weir_error *err, weir_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(err, status, format, arguments);
    va_end(arguments);
    return status;
}

static weir_status status_of_errno(int number) {
    switch (number) {
    case ENOENT: return WEIR_NOT_FOUND;
    case EEXIST: return WEIR_EXISTS;
    case ENOMEM: return WEIR_NO_MEMORY;
    default: return WEIR_IO;
    }
}

weir_status weir_fail_errno(weir_error *err, int number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(err, status_of_errno(number), format, arguments);
    va_end(arguments);
    char text[128];
    return weir_fail(err, err->status, "%s: %s", err->message, strerror_r(number, text, sizeof text));
}

weir_status weir_error_prefix(weir_error *err, const char *format, ...) {
    weir_error prefix;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&prefix, err->status, format, arguments);
    va_end(arguments);
    return weir_fail(err, err->status, "%s: %s", prefix.message, err->message);
}
