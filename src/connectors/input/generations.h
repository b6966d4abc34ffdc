/* generations.h: the names that log rotation gives. "app.csv.1" and "app.csv-20240501.gz" are generations of "app.csv",
 * which is their base. */
#ifndef WEIR_CONNECTORS_INPUT_GENERATIONS_H
#define WEIR_CONNECTORS_INPUT_GENERATIONS_H

#include "base/name_set.h"
#include "connectors/input/probe.h"

/* Gives `name` itself, and false, if that is no generation. */
bool weir_base_of(const char *name, weir_path *base);
/* Whether `name` is a generation with the same base as `other`. */
bool weir_is_generation(const char *name, const char *other);

/* Selects the generations that no known file has claimed, although the input may name only their base, and adds the
 * bases that were thus rotated to `rotated`. Those that were there before the job are only noted, so that they stay
 * unread. */
weir_status weir_select_generations(weir_file_input *input, weir_name_set *rotated, weir_error *err);

#endif
