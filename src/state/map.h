/* map.h: map and broadcast state, as a job sees a tree. */
#ifndef WEIR_STATE_MAP_H
#define WEIR_STATE_MAP_H

#include "state/part.h"

/* How many entries a job would read. */
bool weir_map_count(weir_part *part, uint64_t *count);
bool weir_map_next(weir_part *part, weir_cursor *cursor, void *key, void *value);

#endif
