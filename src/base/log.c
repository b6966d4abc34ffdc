#include "base/log.h"

#include "base/error.h"

void weir_say(const weir_logger *logger, const char *format, ...) {
    if (logger->write == NULL) return;
    weir_error text;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&text, WEIR_OK, format, arguments);
    va_end(arguments);
    logger->write(logger->context, text.message);
}
