/* log.h: how lower layers tell the user something without printing. */
#ifndef WEIR_BASE_LOG_H
#define WEIR_BASE_LOG_H

#include <weir/common.h>

/* All-zero drops messages. */
typedef struct weir_logger {
    void *context;
    void (*write)(void *context, const char *message); /* Called from any thread. */
} weir_logger;

void weir_say(const weir_logger *logger, const char *format, ...) WEIR_PRINTF(2, 3);

#endif
