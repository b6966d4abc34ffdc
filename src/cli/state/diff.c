/* Things are compared as their JSON, so what is the same after a change of type, backend or parallelism is no
 * difference. */
#include "base/error.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/state/declaration.h"
#include "cli/state/slice.h"
#include "cli/state/tool.h"
#include "formats/exact_json.h"
#include "record/evolution.h"

enum { BEFORE, AFTER, SIDES };

typedef struct differ {
    weir_tool *tool;
    const char *uid;
    const weir_operator_info *info[SIDES]; /* NULL on a side that lacks the operator. */
    weir_slice *slice[SIDES];              /* NULL on a side that lacks the key or instance. */
    weir_slice *loaded[SIDES];
    const weir_instance_info *instance; /* NULL while keys are compared. */
    weir_buf json[SIDES];
    uint64_t differences;
} differ;

/* Prints a line if the two texts differ, and empties them. */
static weir_status compare(differ *self, const char *member, const char *name, weir_error *err) {
    if (self->json[BEFORE].failed || self->json[AFTER].failed) return weir_out_of_memory(err);
    weir_bytes sides[] = {weir_buf_bytes(&self->json[BEFORE]), weir_buf_bytes(&self->json[AFTER])};
    self->json[BEFORE].size = self->json[AFTER].size = 0;
    if (weir_bytes_equal(sides[BEFORE], sides[AFTER])) return WEIR_OK;
    self->differences++;
    weir_buf *out = &self->tool->out;
    weir_put_literal(out, "{\"operator\":");
    weir_exact_json_write_text(self->uid, out);
    weir_slice *slice = self->slice[self->slice[BEFORE] == NULL];
    if (self->instance != NULL) {
        weir_buf_printf(out, ",\"instance\":%u", self->instance->subtask);
    } else if (slice != NULL) {
        weir_put_literal(out, ",\"key\":");
        if (weir_render_key(&slice->renderer, slice->renderer.info->key_type, weir_key_bytes(&slice->key.key), out,
                            err) != WEIR_OK)
            return err->status;
    }
    if (member != NULL) {
        weir_put_literal(out, member);
        weir_exact_json_write_text(name, out);
    }
    for (int side = 0; side < SIDES; side++) {
        if (sides[side].size != 0) weir_put_literal(out, side == BEFORE ? ",\"before\":" : ",\"after\":");
        weir_buf_append(out, sides[side].data, sides[side].size);
    }
    weir_put_literal(out, "}\n");
    return weir_tool_flush(self->tool, err);
}

static weir_status compare_state(differ *self, const char *name, weir_error *err) {
    for (int side = 0; side < SIDES; side++) {
        const weir_state_info *state = self->slice[side] != NULL ? weir_operator_state(self->info[side], name) : NULL;
        if (state == NULL || weir_state_is_keyed(state->kind) != (self->instance == NULL)) continue;
        uint32_t number = (uint32_t)(state - self->info[side]->states);
        if (weir_render_state(&self->slice[side]->renderer, number, &self->json[side], err) != WEIR_OK)
            return err->status;
    }
    return compare(self, ",\"state\":", name, err);
}

static weir_status compare_states(differ *self, weir_error *err) {
    weir_status status = WEIR_OK;
    for (int side = 0; side < SIDES; side++) {
        for (uint32_t i = 0; status == WEIR_OK && self->slice[side] != NULL && i < self->info[side]->state_count; i++) {
            const char *name = self->info[side]->states[i].name;
            bool is_done =
                side == AFTER && self->slice[BEFORE] != NULL && weir_operator_state(self->info[BEFORE], name) != NULL;
            if (!is_done) status = compare_state(self, name, err);
        }
    }
    return status;
}

static weir_status compare_key(differ *self, weir_error *err) {
    weir_status status = compare_states(self, err);
    for (int domain = WEIR_EVENT_TIME; status == WEIR_OK && domain >= WEIR_PROCESSING_TIME; domain--) {
        for (int side = 0; status == WEIR_OK && side < SIDES; side++)
            if (self->slice[side] != NULL)
                status = weir_render_timers(&self->slice[side]->renderer, domain, &self->json[side], err);
        if (status == WEIR_OK) status = compare(self, ",\"timers\":", weir_domain_name(domain), err);
    }
    return status;
}

/* The keys of the first side are compared with the second's, and then come those that only the second has. */
static weir_status visit_key(void *context, weir_slice *slice, weir_error *err) {
    differ *self = context;
    int side = slice == self->loaded[AFTER], other = !side;
    bool found = false;
    if (self->loaded[other] != NULL && weir_slice_enter(self->loaded[other], &slice->key, &found, err) != WEIR_OK)
        return err->status;
    self->slice[side] = slice;
    self->slice[other] = found ? self->loaded[other] : NULL;
    return side == AFTER && found ? WEIR_OK : compare_key(self, err);
}

static weir_status compare_keys(differ *self, const bool with[SIDES], weir_error *err) {
    uint32_t count = 0;
    for (int side = 0; side < SIDES; side++) {
        uint32_t needed = with[side] ? weir_slice_count(self->tool->snapshots[side], self->info[side]) : 0;
        count = WEIR_MAX(count, needed);
    }
    weir_status status = WEIR_OK;
    for (uint32_t number = 0; status == WEIR_OK && number < count; number++) {
        weir_slice slices[SIDES];
        for (int side = 0; side < SIDES; side++) {
            self->loaded[side] = status == WEIR_OK && with[side] ? &slices[side] : NULL;
            if (self->loaded[side] != NULL)
                status =
                    weir_slice_load(&slices[side], self->tool->snapshots[side], self->info[side], number, count, err);
        }
        for (int side = 0; status == WEIR_OK && side < SIDES; side++)
            if (with[side]) status = weir_slice_each(&slices[side], visit_key, self, err);
        for (int side = 0; side < SIDES; side++) {
            if (self->loaded[side] != NULL) weir_slice_close(&slices[side]);
            self->loaded[side] = self->slice[side] = NULL;
        }
    }
    return status;
}

static const weir_instance_info *instance_of(const weir_operator_info *info, uint32_t subtask) {
    for (size_t i = 0; info != NULL && i < info->instances.count; i++)
        if (info->instances.items[i].subtask == subtask) return &info->instances.items[i];
    return NULL;
}

static weir_status compare_instance(differ *self, const weir_instance_info *instance, weir_error *err) {
    weir_slice slices[SIDES];
    weir_status status = WEIR_OK;
    self->instance = instance;
    for (int side = 0; status == WEIR_OK && side < SIDES; side++) {
        const weir_instance_info *saved = instance_of(self->info[side], instance->subtask);
        if (saved == NULL) continue;
        self->slice[side] = &slices[side];
        status = weir_slice_load_instance(&slices[side], self->info[side], saved, err);
    }
    if (status == WEIR_OK) status = compare_states(self, err);
    for (int side = 0; side < SIDES; side++) {
        if (self->slice[side] != NULL) weir_slice_close(&slices[side]);
        self->slice[side] = NULL;
    }
    self->instance = NULL;
    return status;
}

static weir_status compare_operator(differ *self, const char *uid, weir_error *err) {
    self->uid = uid;
    bool keyed[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const weir_operator_info *info = self->info[side] =
            weir_manifest_find(self->tool->snapshots[side]->manifest, uid);
        if (info != NULL) weir_declaration_write(info, &self->json[side]);
        keyed[side] = info != NULL && info->key_type != NULL;
    }
    weir_status status = compare(self, NULL, NULL, err);
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; status == WEIR_OK && self->info[side] != NULL && i < self->info[side]->instances.count;
             i++) {
            const weir_instance_info *instance = &self->info[side]->instances.items[i];
            if (side == BEFORE || instance_of(self->info[BEFORE], instance->subtask) == NULL)
                status = compare_instance(self, instance, err);
        }
    }
    if (status != WEIR_OK) return status;
    if (!keyed[BEFORE] || !keyed[AFTER] || weir_keys_agree(self->info[BEFORE]->key_type, self->info[AFTER]->key_type) ||
        weir_keys_agree(self->info[AFTER]->key_type, self->info[BEFORE]->key_type))
        return compare_keys(self, keyed, err);
    status = compare_keys(self, (bool[]){true, false}, err);
    return status == WEIR_OK ? compare_keys(self, (bool[]){false, true}, err) : status;
}

static weir_status diff(weir_tool *tool, weir_error *err) {
    differ self = {.tool = tool};
    weir_status status = weir_tool_open(tool, BEFORE, err);
    if (status == WEIR_OK) status = weir_tool_open(tool, AFTER, err);
    for (int side = 0; status == WEIR_OK && side < SIDES; side++) {
        const weir_manifest *manifest = tool->snapshots[side]->manifest;
        for (size_t i = 0; status == WEIR_OK && i < manifest->operators.count; i++) {
            const weir_operator_info *info = &manifest->operators.items[i];
            bool is_done = side == AFTER && weir_manifest_find(tool->snapshots[BEFORE]->manifest, info->uid) != NULL;
            if (!is_done && weir_tool_selects(tool, info)) status = compare_operator(&self, info->uid, err);
        }
    }
    for (int side = 0; side < SIDES; side++) weir_buf_destroy(&self.json[side]);
    if (status != WEIR_OK || !tool->exit_code || self.differences == 0) return status;
    return weir_fail(err, WEIR_REFUSED, "%s %s", weir_count_text(self.differences).text,
                     self.differences == 1 ? "difference" : "differences");
}

static const weir_option options[] = {
    WEIR_OPERATOR_OPTION,
    {.name = "exit-code",
     .set = weir_set_switch,
     .offset = offsetof(weir_tool, exit_code),
     .help = "Exit with 3 if there is a difference."},
    WEIR_STORAGE_OPTIONS,
    {0},
};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 2, 2, false, diff}, argv);
}

const weir_command weir_state_diff_command = {
    .name = "state diff",
    .operands = "BEFORE AFTER",
    .summary = "Print what differs between two snapshots",
    .details = "It prints a line of JSON for each declaration, state or set of timers that differs, and nothing if "
               "none does. The snapshots may be of any backend and parallelism.",
    .examples = "weir state diff savepoints/monday state/\nweir state diff old new --operator totals --exit-code",
    .options = options,
    .run = run,
};
