/* weir_window: checks the options, and declares a keyed operator with the state and timers that they need. */
#include "operators/window.h"

#include <inttypes.h>

#include "base/calendar.h"

static bool is_in_range(weir_duration duration) {
    return duration >= 0 && duration < WEIR_GRID_LIMIT;
}

static const char *mistake_in(const weir_window_options *options) {
    bool is_timed = options->records == 0, in_event_time = is_timed && !options->processing_time;
    if ((options->tumbling != 0) + (options->sliding != 0) + (options->session_gap != 0) +
            (options->calendar_days != NULL) + !is_timed !=
        1)
        return "a window needs just one of .tumbling, .sliding, .session_gap, .calendar_days or .records";
    if (!is_in_range(options->tumbling | options->sliding | options->session_gap | options->records | options->every |
                     options->lateness))
        return "a size, gap, step or lateness of this window is negative or far too large";
    if (options->offset <= -WEIR_GRID_LIMIT || options->offset >= WEIR_GRID_LIMIT) return ".offset is far too large";
    if (options->sliding != 0 && options->every == 0)
        return "sliding windows need .every, the time from one's start to the next";
    if (options->every != 0 && options->sliding == 0 && is_timed) return ".every goes with .sliding or .records";
    if (options->offset != 0 && (options->session_gap != 0 || !is_timed))
        return "sessions and count windows have no .offset";
    if (options->processing_time && !is_timed) return "count windows follow no clock, so leave .processing_time out";
    if ((options->lateness != 0 || options->late != NULL) && !in_event_time)
        return "only windows in event time have late records";
    if (options->merge != NULL && options->fold == NULL) return ".merge goes with .fold";
    return NULL;
}

static bool lay_grid(weir_job *job, weir_windower *windower) {
    const weir_window_options *options = &windower->options;
    weir_grid *grid = &windower->grid;
    grid->is_calendar = options->calendar_days != NULL;
    grid->size = grid->is_calendar ? WEIR_DAY_MS
                                   : options->tumbling | options->sliding | options->records | options->session_gap;
    grid->slide = options->every != 0 ? options->every : grid->size;
    /* Count windows end, rather than start, on a multiple of their step. */
    grid->offset = options->records != 0 ? -grid->size : options->offset;
    grid->cut = grid->size % grid->slide;
    grid->offset -= weir_floor_divide(grid->offset, grid->slide) * grid->slide;
    job->uses_calendar |= grid->is_calendar && windower->in_event_time;
    if (!grid->is_calendar || weir_zone_load(options->calendar_days, &grid->zone)) return true;
    weir_job_fail(job, options->site, "there is no time zone '%s'; name one as in \"Europe/Paris\" or \"UTC\"",
                  options->calendar_days);
    return false;
}

/* The name says how records were grouped and what was kept, so that a restore refuses state that meant something else.
 */
static const char *name_state(weir_job *job, const weir_windower *windower) {
    const weir_window_options *options = &windower->options;
    const weir_grid *grid = &windower->grid;
    weir_buf name = {0};
    if (grid->is_calendar)
        weir_buf_printf(&name, "days-%s", options->calendar_days);
    else
        weir_buf_printf(&name, "%s-%" PRId64 "%s", options->session_gap != 0 ? "sessions" : "windows", grid->size,
                        options->records != 0 ? "" : "ms");
    if (grid->slide != grid->size) weir_buf_printf(&name, "-every-%" PRId64, grid->slide);
    if (grid->offset != 0 && options->records == 0) weir_buf_printf(&name, "-offset-%" PRId64, grid->offset);
    if (options->lateness != 0) weir_buf_printf(&name, "-lateness-%" PRId64, options->lateness);
    if (options->processing_time) weir_buf_printf(&name, "-processing-time");
    if (options->summarize != NULL) weir_buf_printf(&name, "-of-%s", options->summarize);
    if (options->fold != NULL) weir_buf_printf(&name, "-folded");
    if (options->reduce != NULL) weir_buf_printf(&name, "-reduced");
    if (windower->keeps_records) weir_buf_printf(&name, "-whole");
    const char *kept = name.failed ? NULL : weir_arena_text(&job->arena, weir_bytes_string(weir_buf_bytes(&name)));
    weir_buf_destroy(&name);
    return kept;
}

/* A record of a time and something else. NULL if there is no memory, or no `type`. */
static const weir_type *after_time(weir_job *job, const char *name, const char *time_field, const char *field,
                                   const weir_type *type) {
    weir_field fields[] = {{.name = time_field, .type = WEIR_TYPE(time)}, {.name = field, .type = type}};
    weir_field *kept = type != NULL ? weir_arena_copy(&job->arena, fields, sizeof fields) : NULL;
    return kept != NULL ? weir_type_compose(name, kept, WEIR_LENGTH(fields), &job->arena) : NULL;
}

static const char *name_with(weir_job *job, const char *name, const char *suffix) {
    return name != NULL ? weir_arena_printf(&job->arena, "%s-%s", name, suffix) : NULL;
}

static bool declare_states(weir_job *job, weir_windower *windower, weir_operator_options *declared) {
    const weir_window_options *options = &windower->options;
    const char *name = name_state(job, windower);
    const weir_type *part = options->session_gap != 0
                                ? after_time(job, "session", "end", "contents", windower->contents)
                                : windower->contents;
    weir_parts *parts = &windower->parts;
    parts->latest = (weir_state){.kind = WEIR_STATE_VALUE,
                                 .name = name,
                                 .type = after_time(job, "latest", "start", "part", part),
                                 .hint = WEIR_DIRECT_SLOTS - 1,
                                 .site = options->site};
    parts->earlier = (weir_state){.kind = WEIR_STATE_MAP,
                                  .name = name_with(job, name, "earlier"),
                                  .type = part,
                                  .key_type = WEIR_TYPE(time),
                                  .site = options->site};
    windower->records = (weir_state){.kind = WEIR_STATE_MAP,
                                     .name = name_with(job, name, "records"),
                                     .type = windower->input,
                                     .key_type = WEIR_TYPE(weir_arrival),
                                     .hint = 1,
                                     .site = options->site};
    windower->seen = (weir_state){.kind = WEIR_STATE_VALUE,
                                  .name = name_with(job, name, "seen"),
                                  .type = WEIR_TYPE(int64),
                                  .hint = 2,
                                  .site = options->site};
    if (parts->earlier.name == NULL || parts->latest.type == NULL || windower->records.name == NULL ||
        windower->seen.name == NULL) {
        weir_job_fail(job, options->site, "out of memory");
        return false;
    }
    size_t count = 0;
    declared->state[count++] = &parts->latest;
    declared->state[count++] = &parts->earlier;
    if (windower->keeps_records) declared->state[count++] = &windower->records;
    if (options->records != 0) declared->state[count++] = &windower->seen;
    memcpy(&declared->state[count], options->state, sizeof options->state);
    windower->instance.size = sizeof(weir_window_instance) + 3 * parts->latest.type->size;
    return true;
}

static void declare_functions(weir_job *job, weir_windower *windower) {
    const weir_function *result = windower->options.result;
    if (result != NULL)
        weir_job_check_function(job, result, windower->keeps_records ? WEIR_SHAPE_WHOLE_WINDOW : WEIR_SHAPE_WINDOW,
                                windower->keeps_records ? windower->input : windower->contents, windower->options.site);
    weir_function base = {.name = result != NULL ? result->name : "window",
                          .out = result != NULL ? result->out : windower->contents};
    windower->on_record = windower->on_combined = windower->on_timer = base;
    windower->on_record.shape = windower->on_combined.shape = WEIR_SHAPE_PROCESS;
    windower->on_timer.shape = WEIR_SHAPE_TIMER;
    windower->on_record.in = windower->input;
    windower->on_combined.in = windower->contents;
    if (windower->options.session_gap != 0)
        weir_use_sessions(windower);
    else
        weir_use_slices(windower);
}

static void open_instance(weir_context *ctx) {
    weir_window_instance *self = weir_window_instance_of(ctx);
    self->windower = weir_config(ctx);
    self->grid = self->windower->grid;
}

weir_stream *weir_stream_window(weir_keyed *keyed, const weir_window_options *options) {
    if (keyed == NULL) return NULL;
    weir_job *job = keyed->job;
    const char *mistake = keyed->key == NULL ? "windows belong to a key; put weir_key_by straight before weir_window"
                                             : mistake_in(options);
    if (mistake != NULL) weir_job_fail(job, options->site, "%s", mistake);
    weir_windower *windower = mistake == NULL ? weir_job_alloc(job, sizeof *windower) : NULL;
    if (windower == NULL) return NULL;
    windower->options = *options;
    windower->input = keyed->type;
    windower->in_event_time = options->records == 0 && !options->processing_time;
    bool merges_exactly = lay_grid(job, windower) && weir_choose_contents(job, windower);
    weir_operator_options declared = {
        .function = &windower->on_record,
        .uid = options->uid,
        .formerly = options->formerly,
        .on_event_time = windower->in_event_time ? &windower->on_timer : NULL,
        .on_processing_time = options->processing_time ? &windower->on_timer : NULL,
        .late = options->late,
        .accept_late = true,
        .open = open_instance,
        .instance = &windower->instance,
        .config = windower,
        .site = options->site,
    };
    if (job->error.status != WEIR_OK || !declare_states(job, windower, &declared)) return NULL;
    declare_functions(job, windower);
    weir_stream *results = weir_stream_apply(keyed, WEIR_SHAPE_PROCESS, &declared);
    if (results == NULL) return NULL;
    weir_node *node = results->outlets[0].node;
    node->tidies_after_failure = true;
    node->fires_at_end = options->processing_time;
    if (options->records != 0) node->waiting = &windower->parts.latest;
    if ((merges_exactly || options->combine) && !windower->keeps_records && options->session_gap == 0 &&
        options->records == 0) {
        node->combiner = &windower->combiner;
        node->functions[1] = &windower->on_combined;
    }
    return results;
}
