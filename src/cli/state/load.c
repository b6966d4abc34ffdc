#include "cli/state/load.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/state/builder.h"
#include "cli/state/declaration.h"
#include "cli/state/entry.h"
#include "cli/state/lines.h"
#include "formats/exact_json.h"
#include "snapshot/directory.h"
#include "storage/backends.h"

typedef struct loader {
    weir_builder builder;
    weir_manifest *manifest;
    weir_manifest *job; /* NULL if none was named. */
    weir_entry_packer packer;
    weir_json_tree tree;
    weir_buf record;
    uint64_t line;
    uint64_t objects;
    uint64_t keys;
    bool awaits_end; /* It began as a dump does. */
} loader;

/* The job's word on an operator, unless that is a source or sink, whose place the job alone does not know. */
static const weir_operator_info *declared_by_job(const loader *self, const char *uid) {
    const weir_operator_info *info = self->job != NULL ? weir_manifest_find(self->job, uid) : NULL;
    return info != NULL && !weir_is_unplaced(info) ? info : NULL;
}

static weir_status declare(loader *self, const char *uid, const weir_json_node *node, weir_error *err) {
    if (weir_manifest_find(self->manifest, uid) != NULL)
        return weir_fail(err, WEIR_BAD_RECORD, "operator '%s' is declared twice, or after its state", uid);
    weir_operator_info written = {.uid = uid};
    if (weir_declaration_read(node, &self->manifest->arena, &written, err) != WEIR_OK) return err->status;
    const weir_operator_info *from_job = written.identity == NULL ? declared_by_job(self, uid) : NULL;
    weir_operator_info *info = weir_manifest_add(self->manifest, from_job != NULL ? from_job : &written);
    if (info == NULL) return weir_out_of_memory(err);
    info->watermark = written.watermark;
    info->advancing = written.advancing;
    info->progress = written.progress;
    return WEIR_OK;
}

static weir_status find_operator(loader *self, const char *uid, weir_operator_info **out, weir_error *err) {
    const weir_operator_info *known = weir_manifest_find(self->manifest, uid);
    if (known == NULL) known = declared_by_job(self, uid);
    if (known == NULL) {
        weir_fail_no_operator(self->job != NULL ? self->job : self->manifest, uid, WEIR_BAD_RECORD, err);
        return weir_fail(err, WEIR_BAD_RECORD,
                         "%s. Declare it on an earlier line, or name a job that has it after the savepoint",
                         err->message);
    }
    *out = weir_manifest_add(self->manifest, known);
    return *out != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status take_key(loader *self, const weir_operator_info *info, const weir_json_node *line,
                            const weir_json_node *node, weir_error *err) {
    if (info->key_type == NULL) return weir_fail(err, WEIR_BAD_RECORD, "operator '%s' has no keys", info->uid);
    weir_bytes key;
    if (weir_entry_encode(&self->packer, info->key_type, node, true, &key, err) != WEIR_OK)
        return weir_error_prefix(err, "key");
    uint64_t hash = weir_hash(key);
    weir_builder_start((size_t)(info - self->manifest->operators.items), self->line, key, &self->record);
    if (weir_entry_pack(&self->packer, info, line, true, &self->record, err) != WEIR_OK) return err->status;
    self->keys++;
    return weir_builder_add(&self->builder, hash, weir_buf_bytes(&self->record), err);
}

static weir_status take_instance(loader *self, weir_operator_info *info, const weir_json_node *line,
                                 const weir_json_node *node, weir_error *err) {
    int32_t subtask;
    if (weir_exact_json_read(WEIR_TYPE(int32), node, &self->packer.scratch, &subtask, err) != WEIR_OK)
        return weir_error_prefix(err, "instance");
    size_t count = info->instances.count;
    if (subtask < 0 || subtask >= WEIR_KEY_GROUPS_MAX ||
        (count != 0 && (uint32_t)subtask <= info->instances.items[count - 1].subtask))
        return weir_fail(err, WEIR_BAD_RECORD, "an operator's instances count up from 0, with one line for each");
    self->record.size = 0;
    if (weir_entry_pack(&self->packer, info, line, false, &self->record, err) != WEIR_OK) return err->status;
    weir_reader packed = weir_reader_of(weir_buf_bytes(&self->record));
    weir_slice slice;
    weir_buf saved = {0};
    weir_status status = weir_slice_open(&slice, info, 0, (weir_group_range){0}, err);
    if (status == WEIR_OK) status = weir_entry_apply(&packed, &slice, err);
    if (status == WEIR_OK) status = weir_states_save_instance(slice.states, &saved, err);
    weir_instance_info instance = {(uint32_t)subtask,
                                   {weir_arena_copy(&self->manifest->arena, saved.data, saved.size), saved.size}};
    if (status == WEIR_OK && (instance.bytes.data == NULL || !weir_vector_push(&info->instances, instance)))
        status = weir_out_of_memory(err);
    weir_buf_destroy(&saved);
    weir_slice_close(&slice);
    return status;
}

static weir_status take_of_operator(loader *self, const weir_json_node *line, const weir_json_node *name,
                                    weir_error *err) {
    const weir_json_node *key = weir_json_member(line, "key");
    const weir_json_node *instance = key == NULL ? weir_json_member(line, "instance") : NULL;
    const weir_json_node *declares = key == NULL ? weir_json_member(line, "declares") : NULL;
    if (name->kind != WEIR_JSON_STRING || (key == NULL && instance == NULL && declares == NULL))
        return weir_fail(err, WEIR_BAD_RECORD,
                         "a line needs the uid of its \"operator\", and a \"key\", an \"instance\" or \"declares\"");
    const char *members = key != NULL        ? "operator key state timers"
                          : instance != NULL ? "operator instance state"
                                             : "operator declares";
    if (weir_json_expect_members(line, members, err) != WEIR_OK) return err->status;
    const char *uid = weir_arena_text(&self->packer.scratch, name->text);
    if (uid == NULL) return weir_out_of_memory(err);
    if (declares != NULL) return declare(self, uid, declares, err);
    weir_operator_info *info = NULL;
    weir_status status = find_operator(self, uid, &info, err);
    if (info == NULL) return status;
    return key != NULL ? take_key(self, info, line, key, err) : take_instance(self, info, line, instance, err);
}

static weir_status take_line(loader *self, weir_string text, weir_error *err) {
    const weir_json_node *line;
    if (weir_json_tree_parse(&self->tree, text, &line, err) != WEIR_OK) return err->status;
    bool is_first = self->objects++ == 0;
    const weir_json_node *name = weir_json_member(line, "operator");
    if (name != NULL) return take_of_operator(self, line, name, err);
    const weir_json_node *heading = weir_json_member(line, "snapshot");
    if (heading == NULL && weir_json_member(line, "end") == NULL)
        return weir_fail(err, WEIR_BAD_RECORD, "it names no \"operator\"; lines are as `weir state dump` prints them");
    if (weir_json_expect_members(line, heading != NULL ? "snapshot" : "end", err) != WEIR_OK) return err->status;
    self->awaits_end = heading != NULL;
    if (heading == NULL) return WEIR_OK;
    if (!is_first) return weir_fail(err, WEIR_BAD_RECORD, "only the first line may be a \"snapshot\"");
    return weir_heading_read(heading, self->manifest, err);
}

static weir_status visit_line(void *context, uint64_t number, weir_string text, weir_error *err) {
    loader *self = context;
    self->line = number;
    return take_line(self, text, err) == WEIR_OK
               ? WEIR_OK
               : weir_error_prefix(err, "%s:%" PRIu64, self->builder.input_name, number);
}

static weir_status refuse_any_file(void *storage, WEIR_UNUSED const weir_file_info *file, weir_error *err) {
    return weir_fail(err, WEIR_REFUSED, "%s is not empty; name a new directory for the savepoint",
                     ((weir_storage *)storage)->location);
}

/* Unless its first line says otherwise, the savepoint begins a job of its own. */
static weir_status prepare(loader *self, weir_tool *tool, weir_error *err) {
    weir_storage **storage = &self->builder.storage;
    weir_status status = weir_storage_open(tool->operands.items[1], tool->config.run.io.settings, storage, err);
    if (status == WEIR_OK) status = (*storage)->ops->list(*storage, "", refuse_any_file, *storage, err);
    if (status == WEIR_OK && tool->config.job_path != NULL) status = weir_tool_declare_job(tool, &self->job, err);
    if (status == WEIR_OK) status = weir_manifest_new(&self->manifest, err);
    if (status != WEIR_OK) return status;
    weir_manifest *manifest = self->builder.manifest = self->manifest;
    weir_clock clock = weir_system_clock();
    manifest->created = self->packer.now = weir_clock_now(&clock);
    manifest->id = manifest->parallelism = 1;
    manifest->key_groups = weir_default_key_groups(1);
    manifest->job_name = self->job != NULL ? self->job->job_name : "loaded";
    manifest->lineage = weir_arena_printf(&manifest->arena, "%s", weir_token_new().text);
    manifest->branch = "loaded";
    return manifest->lineage != NULL ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status build(loader *self, const char *input, weir_error *err) {
    const char *name = self->builder.input_name;
    if (weir_each_line(input, visit_line, self, err) != WEIR_OK) return err->status;
    if (self->awaits_end)
        return weir_fail(
            err, WEIR_REFUSED,
            "%s may be cut short: a dump ends with the line {\"end\":true}. If nothing is missing, add that line",
            name);
    if (self->manifest->operators.count == 0) return weir_fail(err, WEIR_REFUSED, "%s holds no state", name);
    weir_status status = weir_builder_write(&self->builder, err);
    if (status == WEIR_OK) status = weir_savepoint_publish(self->builder.storage, self->manifest, err);
    weir_error ignored;
    if (status != WEIR_OK) weir_savepoint_discard(self->builder.storage, &ignored);
    return status;
}

weir_status weir_state_load(weir_tool *tool, const char *input, const char *input_name, weir_error *err) {
    loader *self = calloc(1, sizeof *self);
    if (self == NULL) return weir_out_of_memory(err);
    self->builder.input_name = input_name;
    weir_status status = prepare(self, tool, err);
    if (status == WEIR_OK) status = build(self, input, err);
    if (status == WEIR_OK) {
        weir_console_say("loaded %s %s of keyed state", weir_count_text(self->keys).text,
                         self->keys == 1 ? "line" : "lines");
        weir_buf_printf(&tool->out, "%s\n", self->builder.storage->location);
    }
    weir_storage_free(self->builder.storage);
    weir_builder_destroy(&self->builder);
    weir_manifest_free(self->manifest);
    weir_manifest_free(self->job);
    weir_entry_packer_destroy(&self->packer);
    weir_json_tree_destroy(&self->tree);
    weir_buf_destroy(&self->record);
    free(self);
    return status;
}

static weir_status load(weir_tool *tool, weir_error *err) {
    const char *input = tool->operands.items[0];
    return weir_state_load(tool, input, strcmp(input, "-") == 0 ? "standard input" : input, err);
}

static const weir_option options[] = {WEIR_STORAGE_OPTIONS, {0}};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 2, 2, true, load}, argv);
}

const weir_command weir_state_load_command = {
    .name = "state load",
    .operands = "FILE SAVEPOINT [JOB [options of run]]",
    .summary = "Build a savepoint from JSON Lines, to bootstrap, repair or re-key state",
    .details = "FILE has lines as `weir state dump` prints them, or is - for standard input. SAVEPOINT is a new "
               "directory. With JOB, operators have that job's keys and types, and the file need not declare them.",
    .examples = "weir state dump old/ | ./repair.py | weir state load - repaired/\nweir state load balances.jsonl "
                "opening/ totals.c",
    .options = options,
    .run = run,
};
