/* grid.h: where tumbling, sliding and calendar windows start and end.
 * The starts and ends of all windows cut time into slices. A record goes into one slice, and a window is a run of them.
 */
#ifndef WEIR_OPERATORS_GRID_H
#define WEIR_OPERATORS_GRID_H

#include <weir/window.h>

#include "base/zone.h"

/* Times and durations stay within this, so that no sum of a few overflows. It is 36 million years. */
#define WEIR_GRID_LIMIT (INT64_C(1) << 60)

typedef struct weir_grid {
    weir_duration size; /* Equal to `slide` for calendar days, but of no other meaning there. */
    weir_duration slide;
    weir_duration offset;
    weir_duration cut; /* From a window's start to the next end of one: `size` modulo `slide`. */
    bool is_calendar;
    weir_zone zone;
    weir_span latest; /* From one start to the next, as last looked up. So each thread needs its own copy. */
} weir_grid;

void weir_grid_look_up(weir_grid *grid, weir_time time);

/* The last window that starts at or before `time`. In a gap between windows, it has ended. */
static inline weir_span weir_last_window(weir_grid *grid, weir_time time) {
    if (time < grid->latest.start || time >= grid->latest.end) weir_grid_look_up(grid, time);
    return grid->size == grid->slide ? grid->latest : (weir_span){grid->latest.start, grid->latest.start + grid->size};
}

/* The first window that ends after `time`. In a gap, it has not started. */
weir_span weir_first_window(weir_grid *grid, weir_time time);
weir_span weir_slice_at(weir_grid *grid, weir_time time);

#endif
