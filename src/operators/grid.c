#include "operators/grid.h"

#include "base/calendar.h"

static weir_time start_of_day(const weir_grid *grid, int64_t day) {
    weir_time time;
    weir_zone_instant(grid->zone, day * WEIR_DAY_MS + grid->offset, &time);
    return time;
}

/* Where clocks go back over midnight, the date is seen twice; a day lasts from its first start to the next day's. */
static weir_span day_at(const weir_grid *grid, weir_time time) {
    int64_t day = weir_floor_divide(time + weir_zone_offset_ms(grid->zone, time) - grid->offset, WEIR_DAY_MS);
    while (start_of_day(grid, day + 1) <= time) day++;
    return (weir_span){start_of_day(grid, day), start_of_day(grid, day + 1)};
}

static weir_time last_start(const weir_grid *grid, weir_time time) {
    return weir_floor_divide(time - grid->offset, grid->slide) * grid->slide + grid->offset;
}

void weir_grid_look_up(weir_grid *grid, weir_time time) {
    weir_time start = last_start(grid, time);
    grid->latest = grid->is_calendar ? day_at(grid, time) : (weir_span){start, start + grid->slide};
}

weir_span weir_first_window(weir_grid *grid, weir_time time) {
    if (grid->size == grid->slide) return weir_last_window(grid, time);
    weir_time start = last_start(grid, time - grid->size) + grid->slide;
    return (weir_span){start, start + grid->size};
}

weir_span weir_slice_at(weir_grid *grid, weir_time time) {
    weir_span slice = weir_last_window(grid, time);
    if (grid->size == grid->slide) return slice;
    weir_time cut = slice.start + grid->cut;
    return time < cut ? (weir_span){slice.start, cut} : (weir_span){cut, slice.start + grid->slide};
}
