/* common.h: the version, attributes, and the place in a job's source that declared something. */
#ifndef WEIR_COMMON_H
#define WEIR_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEIR_VERSION "0.1.0"
/* Rises when a compiled job has to be built again. */
#define WEIR_ABI_VERSION 1

#define WEIR_API __attribute__((visibility("default")))
#define WEIR_UNUSED __attribute__((unused))
#define WEIR_MUST_USE __attribute__((warn_unused_result))
#define WEIR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define WEIR_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WEIR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef struct weir_site {
    const char *file;
    int line;
} weir_site;

#define WEIR_SITE \
    { __FILE__, __LINE__ }
#define WEIR_HERE ((weir_site)WEIR_SITE)

#endif
