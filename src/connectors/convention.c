#include "connectors/convention.h"

#include "formats/input.h"

#define ACCEPT "--accept-format-change"

/* A field is empty while no value has depended on it. */
WEIR_RECORD(weir_format_mark, (string, decimal_mark), (string, date_order), (string, epoch_unit), (string, time_zone),
            (string, encoding));
WEIR_UNION_LIST_STATE(saved_formats, "format", weir_format_mark);

weir_convention *weir_convention_new(const weir_endpoint *endpoint, weir_arena *arena) {
    weir_convention *convention = weir_arena_zeroed(arena, 1, sizeof *convention);
    if (convention == NULL) return NULL;
    convention->endpoint = endpoint;
    convention->options = endpoint->options->format;
    convention->options.marks = &convention->marks;
    return convention;
}

const weir_state *weir_convention_state(void) {
    return saved_formats;
}

static weir_format_mark as_stated(const weir_format_options *options) {
    return (weir_format_mark){
        .decimal_mark = weir_text(options->decimal_mark ?: ""),
        .date_order = weir_text(options->date_order ?: ""),
        .epoch_unit = weir_text(options->epoch_unit ?: "ms"),
        .time_zone = weir_text(options->time_zone ?: (options->zone_is_required ? "" : "UTC")),
        .encoding = weir_text(options->encoding ?: "utf-8"),
    };
}

static bool same_name(weir_string a, weir_string b) {
    return weir_name_hash(0, a) == weir_name_hash(0, b);
}

static void compare(const char *option, weir_string before, weir_string now, weir_buf *changes) {
    if (before.size == 0 || now.size == 0 || same_name(before, now)) return;
    weir_buf_printf(changes, "\n  - it was read as with %s " WEIR_STRING_FORMAT ", and would now be read as with %s ",
                    option, WEIR_STRING_ARGS(before), option);
    weir_buf_append(changes, now.data, now.size);
}

static void take_over(weir_convention *convention, const weir_format_mark *before, weir_buf *changes) {
    weir_format_mark now = as_stated(&convention->options);
    compare("--decimal-mark", before->decimal_mark, now.decimal_mark, changes);
    compare("--date-order", before->date_order, now.date_order, changes);
    compare("--epoch-unit", before->epoch_unit, now.epoch_unit, changes);
    compare("--time-zone", before->time_zone, now.time_zone, changes);
    compare("--encoding", before->encoding, now.encoding, changes);
    if (before->decimal_mark.size != 0 && now.decimal_mark.size == 0)
        weir_marks_add(&convention->marks,
                       same_name(before->decimal_mark, weir_text("comma")) ? WEIR_MARK_COMMA : WEIR_MARK_POINT);
    if (before->date_order.size != 0)
        convention->earlier_date_order = same_name(before->date_order, weir_text("dmy")) ? "dmy" : "mdy";
}

bool weir_convention_restore(weir_convention *convention, weir_context *ctx) {
    const weir_endpoint *endpoint = convention->endpoint;
    if (weir_list_size(ctx, saved_formats) != 0) convention->was_used = true;
    if (endpoint->options->accept_format_change) return true;
    weir_buf changes = {0};
    weir_list_each(ctx, saved_formats, before) {
        if (changes.size == 0) take_over(convention, &before, &changes);
    }
    if (changes.failed)
        weir_fail_job(ctx, WEIR_NO_MEMORY, "out of memory");
    else if (changes.size != 0)
        weir_fail_job(ctx, WEIR_REFUSED,
                      "the options would change the keys or values of '%s':%.*s\nPass the earlier options again. If "
                      "the input itself has changed, add " ACCEPT " once. If it was misread, start again with --fresh",
                      endpoint->name, (int)changes.size, (const char *)changes.data);
    weir_buf_destroy(&changes);
    return !weir_failed(ctx);
}

void weir_convention_save(const weir_convention *convention, weir_context *ctx) {
    weir_clear(ctx, saved_formats);
    if (!convention->was_used) return;
    weir_format_mark now = as_stated(&convention->options);
    weir_decimal_mark shown = convention->marks.first;
    if (shown != WEIR_MARK_USUALLY_POINT) now.decimal_mark = weir_text(shown == WEIR_MARK_COMMA ? "comma" : "point");
    if (now.date_order.size == 0) now.date_order = weir_text(convention->earlier_date_order ?: "");
    weir_list_add(ctx, saved_formats, now);
}

void weir_convention_check(weir_convention *convention, weir_context *ctx, weir_string place) {
    if (!convention->was_used) convention->was_used = true;
    if (!convention->marks.are_mixed) return;
    weir_fail_job(ctx, WEIR_REFUSED,
                  WEIR_STRING_FORMAT ": the input has had numbers with a decimal comma, and others such as 1.234, "
                                     "whose point may then separate thousands; pass --decimal-mark point or "
                                     "--decimal-mark comma",
                  WEIR_STRING_ARGS(place));
}
