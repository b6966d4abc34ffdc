#include "base/error.h"
#include "base/hash.h"
#include "cli/state/slice.h"
#include "cli/state/tool.h"

/* The thinnest slice there is, so that little more than one key group is read, and almost none of it kept. */
static weir_status look_up(weir_tool *tool, const weir_operator_info *info, weir_bytes key, weir_error *err) {
    weir_slice slice;
    uint32_t number = weir_key_group(weir_hash(key), WEIR_KEY_GROUPS_MAX);
    weir_status status = weir_slice_load(&slice, tool->snapshots[0], info, number, WEIR_KEY_GROUPS_MAX, err);
    if (status == WEIR_OK) status = weir_render_lookup(&slice.renderer, key, &tool->out, err);
    weir_slice_close(&slice);
    return status;
}

static weir_status get(weir_tool *tool, weir_error *err) {
    weir_status status = weir_tool_open(tool, 0, err);
    if (status != WEIR_OK) return status;
    const weir_manifest *manifest = tool->snapshots[0]->manifest;
    weir_key_search search = {.words = tool->operands.items + 1, .count = tool->operands.count - 1};
    for (size_t i = 0; status == WEIR_OK && i < manifest->operators.count; i++) {
        const weir_operator_info *info = &manifest->operators.items[i];
        if (weir_tool_selects(tool, info) && weir_key_search_fits(&search, info))
            status = look_up(tool, info, weir_buf_bytes(&search.key), err);
    }
    return weir_key_search_end(&search, status, tool->out.size != 0, err);
}

static const weir_option options[] = {WEIR_OPERATOR_OPTION, WEIR_STORAGE_OPTIONS, {0}};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 2, WEIR_OPERANDS_MAX, false, get}, argv);
}

const weir_command weir_state_get_command = {
    .name = "state get",
    .operands = "SNAPSHOT KEY...",
    .summary = "Print one key's state and timers",
    .details = "A key of several fields takes a word for each. Put -- before one that starts with a dash. It prints a "
               "line of JSON for each operator that knows the key, and exits with 3 if none does.",
    .examples = "weir state get state/ alice\nweir state get savepoints/savepoint-1f2e FR 1042 --operator by-country",
    .options = options,
    .run = run,
};
