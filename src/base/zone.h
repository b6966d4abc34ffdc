/* zone.h: named time zones, from the system's tz database. Thread-safe.
 * A local time is what the zone's clocks show, in milliseconds since they showed 1970-01-01 00:00 (see calendar.h). */
#ifndef WEIR_BASE_ZONE_H
#define WEIR_BASE_ZONE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Copy it freely; it lasts as long as the process. All-zero is UTC. */
typedef struct weir_zone {
    const void *rules;
} weir_zone;

/* "Europe/Paris" or "UTC". False if there is no such zone. */
bool weir_zone_load(const char *name, weir_zone *out);

/* Local time minus UTC at that instant. */
int64_t weir_zone_offset_ms(weir_zone zone, int64_t time);

typedef enum weir_local_kind { WEIR_LOCAL_UNIQUE, WEIR_LOCAL_SKIPPED, WEIR_LOCAL_REPEATED } weir_local_kind;

/* Gives the first instant at which the clocks show `local` or, if they skip it, the instant at which they jump. */
weir_local_kind weir_zone_instant(weir_zone zone, int64_t local, int64_t *time);

#ifdef __cplusplus
}
#endif

#endif
