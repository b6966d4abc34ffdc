/* rewind.h: takes back the file output that was committed after a snapshot. */
#ifndef WEIR_CONNECTORS_REWIND_H
#define WEIR_CONNECTORS_REWIND_H

#include "base/log.h"
#include "base/settings.h"
#include "snapshot/manifest.h"

/* Whether a saved operator is a sink that writes files. Its `identity` is their location. */
bool weir_is_file_output(const weir_operator_info *sink);
/* Whether it is a sink of text with nothing staged, which a job may thus drop or replace. */
bool weir_file_output_is_spent(const weir_operator_info *sink);

/* Moves aside what was committed at `location` after `target`, and logs where it went. Can be repeated after a crash.
 * Refuses output that is in use, and leaves that of other jobs alone. */
weir_status weir_rewind_output(const char *location, const weir_manifest *target, weir_settings settings,
                               const weir_logger *logger, weir_error *err);

#endif
