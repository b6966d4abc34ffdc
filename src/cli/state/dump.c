#include <ctype.h>

#include "base/error.h"
#include "cli/console.h"
#include "cli/state/declaration.h"
#include "cli/state/slice.h"
#include "cli/state/tool.h"
#include "formats/exact_json.h"
#include "formats/format.h"
#include "record/codec.h"
#include "record/type.h"

static weir_status dump_key(void *tool, weir_slice *slice, weir_error *err) {
    weir_status status = weir_render_entered(&slice->renderer, &((weir_tool *)tool)->out, err);
    return status == WEIR_OK ? weir_tool_flush(tool, err) : status;
}

static weir_status dump_operator(weir_tool *tool, const weir_operator_info *info, weir_error *err) {
    weir_put_literal(&tool->out, "{\"operator\":");
    weir_exact_json_write_text(info->uid, &tool->out);
    weir_put_literal(&tool->out, ",\"declares\":");
    weir_declaration_write(info, &tool->out);
    weir_put_literal(&tool->out, "}\n");
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < info->instances.count; i++) {
        const weir_instance_info *instance = &info->instances.items[i];
        if (instance->bytes.size == 0) continue;
        weir_slice slice;
        status = weir_slice_load_instance(&slice, info, instance, err);
        if (status == WEIR_OK) status = weir_render_instance(&slice.renderer, instance->subtask, &tool->out, err);
        if (status == WEIR_OK) status = weir_tool_flush(tool, err);
        weir_slice_close(&slice);
    }
    return status == WEIR_OK ? weir_each_key(tool->snapshots[0], info, dump_key, tool, err) : status;
}

static weir_status dump_lines(weir_tool *tool, weir_error *err) {
    const weir_manifest *manifest = tool->snapshots[0]->manifest;
    weir_put_literal(&tool->out, "{\"snapshot\":");
    weir_heading_write(manifest, &tool->out);
    weir_put_literal(&tool->out, "}\n");
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < manifest->operators.count; i++)
        if (weir_tool_selects(tool, &manifest->operators.items[i]))
            status = dump_operator(tool, &manifest->operators.items[i], err);
    /* It tells `load` that a pipe did not break on the way. */
    if (status == WEIR_OK) weir_put_literal(&tool->out, "{\"end\":true}\n");
    return status;
}

/* A table is written as records: the key's fields, and then an optional for each state. */
typedef struct table {
    weir_tool *tool;
    const weir_operator_info *info;
    weir_field fields[WEIR_FORMAT_FIELDS_MAX + WEIR_MAX_STATES];
    size_t count;
    const weir_field *columns[WEIR_MAX_STATES]; /* By state. */
    const weir_field *column;                   /* The one being read. */
    bool has_value;
    const weir_output_format *format;
    uint8_t *record;
    weir_format_options options;
    weir_arena arena;
} table;

static bool has_columns(const weir_operator_info *info) {
    for (uint32_t i = 0; i < info->state_count; i++)
        if (weir_state_is_single(info->states[i].kind)) return true;
    return false;
}

static weir_status choose_operator(table *self, weir_error *err) {
    const weir_manifest *manifest = self->tool->snapshots[0]->manifest;
    for (size_t i = 0; i < manifest->operators.count; i++) {
        const weir_operator_info *info = &manifest->operators.items[i];
        if (!weir_tool_selects(self->tool, info) || !has_columns(info)) continue;
        if (self->info != NULL)
            return weir_fail(err, WEIR_USAGE,
                             "a table shows one operator; choose with --operator, such as '%s' or '%s'",
                             self->info->uid, info->uid);
        self->info = info;
    }
    if (self->info != NULL) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "there is no value state to make a table of; --format jsonl shows all kinds");
}

static const char *key_heading(const weir_operator_info *info) {
    const char *end = info->key != NULL ? info->key : "";
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '.') end++;
    return info->key != NULL && *end == '\0' && weir_operator_state(info, info->key) == NULL ? info->key : "key";
}

static weir_status lay_out(table *self, weir_error *err) {
    const weir_operator_info *info = self->info;
    const weir_type *key = info->key_type;
    if (key->field_count > WEIR_FORMAT_FIELDS_MAX)
        return weir_fail(err, WEIR_USAGE, "the key has too many fields for a table");
    for (; self->count < key->field_count; self->count++) self->fields[self->count] = key->fields[self->count];
    if (self->count == 0) self->fields[self->count++] = (weir_field){.name = key_heading(info), .type = key};
    for (uint32_t i = 0; i < info->state_count; i++) {
        const weir_state_info *state = &info->states[i];
        if (!weir_state_is_single(state->kind)) {
            weir_console_say("the table leaves out %s state '%s'; --format jsonl shows it",
                             weir_state_kind_name(state->kind), state->name);
            continue;
        }
        const weir_type *type =
            state->type->kind == WEIR_KIND_OPTIONAL ? state->type : weir_type_optional_of(state->type, &self->arena);
        if (type == NULL) return weir_out_of_memory(err);
        self->columns[i] = &self->fields[self->count];
        self->fields[self->count++] = (weir_field){.name = state->name, .type = type};
    }
    const weir_type *row = weir_type_compose("row", self->fields, self->count, &self->arena);
    self->record = row != NULL ? weir_arena_zeroed(&self->arena, 1, row->size) : NULL;
    if (self->record == NULL) return weir_out_of_memory(err);
    return weir_output_format_new(&self->options, WEIR_FORMAT_CSV, row, &self->arena, &self->format, err);
}

static weir_status fill_cell(void *context, const weir_item *item, weir_error *err) {
    table *self = context;
    const weir_type *type = weir_operator_state(self->info, self->column->name)->type;
    uint8_t *cell = self->record + self->column->offset;
    weir_reader reader = weir_reader_of(item->value);
    cell[self->column->type->inner->size] = self->has_value = true;
    weir_value_decode(type, &reader, cell);
    return reader.failed
               ? weir_fail(err, WEIR_CORRUPT, "state '%s' holds a value that is not of its type", self->column->name)
               : WEIR_OK;
}

static weir_status dump_row(void *context, weir_slice *slice, weir_error *err) {
    table *self = context;
    self->has_value = false;
    for (uint32_t i = 0; i < self->info->state_count; i++) {
        self->column = self->columns[i];
        if (self->column == NULL) continue;
        self->record[self->column->offset + self->column->type->inner->size] = false;
        if (weir_states_read(slice->states, i, fill_cell, self, err) != WEIR_OK) return err->status;
    }
    if (!self->has_value) return WEIR_OK;
    if (!weir_key_decode(self->info->key_type, weir_key_bytes(&slice->key.key), &slice->scratch, self->record))
        return weir_fail(err, WEIR_CORRUPT, "operator '%s' holds a key that is not of its type", self->info->uid);
    const char *problem = weir_format_encode(self->format, self->record, &self->tool->out);
    if (problem != NULL)
        return weir_fail(err, WEIR_REFUSED, "a row cannot be CSV: %s; --format jsonl shows it", problem);
    return weir_tool_flush(self->tool, err);
}

static weir_status dump_table(weir_tool *tool, weir_error *err) {
    table self = {.tool = tool, .options = {.dialect = tool->dialect, .non_finite = true}};
    weir_status status = choose_operator(&self, err);
    if (status == WEIR_OK && self.info != NULL) status = lay_out(&self, err);
    if (status == WEIR_OK) {
        weir_bytes header = weir_format_header(self.format);
        weir_buf_append(&tool->out, header.data, header.size);
        status = weir_each_key(tool->snapshots[0], self.info, dump_row, &self, err);
    }
    weir_arena_destroy(&self.arena);
    return status;
}

static weir_status dump(weir_tool *tool, weir_error *err) {
    weir_format_kind kind = WEIR_FORMAT_JSONL;
    weir_status status = tool->format != NULL ? weir_format_named(tool->format, &kind, err) : WEIR_OK;
    if (status == WEIR_OK) status = weir_tool_open(tool, 0, err);
    if (status != WEIR_OK) return status;
    return kind == WEIR_FORMAT_CSV ? dump_table(tool, err) : dump_lines(tool, err);
}

static const weir_option options[] = {
    WEIR_OPERATOR_OPTION,
    {.name = "format",
     .value = "jsonl|csv",
     .set = weir_set_text,
     .offset = offsetof(weir_tool, format),
     .help = "jsonl, the default, has everything. csv has a row for each key, and a column for each value state."},
    {.name = "dialect",
     .value = "exact|excel",
     .set = weir_set_text,
     .offset = offsetof(weir_tool, dialect),
     .help = "Of CSV. With excel, a spreadsheet takes no text for a formula."},
    WEIR_STORAGE_OPTIONS,
    {0},
};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 1, 1, false, dump}, argv);
}

const weir_command weir_state_dump_command = {
    .name = "state dump",
    .operands = "SNAPSHOT",
    .summary = "Print a snapshot's state as JSON Lines or CSV",
    .details = "SNAPSHOT is a savepoint, a checkpoint, or a checkpoint directory for its latest. `weir state load` "
               "reads the JSON Lines back.",
    .examples = "weir state dump state/ > state.jsonl\nweir state dump state/ --format csv > totals.csv",
    .options = options,
    .run = run,
};
