#include "cli/state/import_job.h"

#include "connectors/kafka/topic.h"
#include "formats/exact_json.h"
#include "state/render.h"

static void open_named(const char *member, const char *name, const char *formerly, weir_buf *out) {
    weir_buf_printf(out, "{\"%s\":", member);
    weir_exact_json_write_text(name, out);
    if (formerly == NULL) return;
    weir_put_literal(out, ",\"formerly\":");
    weir_exact_json_write_text(formerly, out);
}

static void write_type(const char *member, const weir_type *type, weir_buf *out) {
    if (type == NULL) return;
    weir_buf_printf(out, ",\"%s\":", member);
    open_named("name", type->name, NULL, out);
    if (type->kind == WEIR_KIND_OPTIONAL) write_type("inner", type->inner, out);
    for (size_t i = 0; i < type->field_count; i++) {
        weir_put_literal(out, i == 0 ? ",\"fields\":[" : ",");
        open_named("name", type->fields[i].name, type->fields[i].formerly, out);
        write_type("type", type->fields[i].type, out);
        weir_put_literal(out, i + 1 == type->field_count ? "}]" : "}");
    }
    weir_put_u8(out, '}');
}

static void write_state(const weir_state_info *state, weir_buf *out) {
    open_named("name", state->name, state->formerly, out);
    weir_buf_printf(out, ",\"kind\":\"%s\"", weir_state_kind_name(state->kind));
    if (state->ttl != 0) weir_buf_printf(out, ",\"ttlClock\":\"%s\"", weir_domain_name(state->ttl_clock));
    write_type("key", state->key_type, out);
    write_type("type", state->type, out);
    weir_put_u8(out, '}');
}

static void write_flag(const char *member, bool flag, weir_buf *out) {
    if (flag) weir_buf_printf(out, ",\"%s\":true", member);
}

static void write_operator(const weir_operator_info *info, weir_buf *out) {
    open_named("uid", info->uid, info->formerly, out);
    weir_string topic = weir_topic_of_identity(info->is_sink ? NULL : info->identity);
    if (topic.size != 0) weir_buf_printf(out, ",\"topic\":\"%.*s\"", WEIR_STRING_ARGS(topic));
    write_flag("isEndpoint", info->identity != NULL, out);
    write_flag("eventTimers", info->event_timers, out);
    write_flag("processingTimers", info->processing_timers, out);
    write_type("key", info->key_type, out);
    weir_put_literal(out, ",\"states\":[");
    for (uint32_t i = 0; i < info->state_count; i++) {
        if (i != 0) weir_put_u8(out, ',');
        write_state(&info->states[i], out);
    }
    weir_put_literal(out, "]}");
}

void weir_import_describe_job(const weir_manifest *declared, weir_buf *out) {
    open_named("name", declared->job_name, NULL, out);
    weir_put_literal(out, ",\"operators\":[");
    for (size_t i = 0; i < declared->operators.count; i++) {
        if (i != 0) weir_put_u8(out, ',');
        write_operator(&declared->operators.items[i], out);
    }
    weir_put_literal(out, "]}");
}
