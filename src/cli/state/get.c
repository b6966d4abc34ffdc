#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "cli/state/slice.h"
#include "cli/state/tool.h"
#include "formats/exact_json.h"

/* The thinnest slice there is, so that little more than one key group is read, and almost none of it kept. */
static weir_status look_up(weir_tool *tool, const weir_operator_info *info, weir_bytes key, weir_error *err) {
    weir_slice slice;
    uint32_t number = weir_key_group(weir_hash(key), WEIR_KEY_GROUPS_MAX);
    weir_status status = weir_slice_load(&slice, tool->snapshots[0], info, number, WEIR_KEY_GROUPS_MAX, err);
    if (status == WEIR_OK) status = weir_render_lookup(&slice.renderer, key, &tool->out, err);
    weir_slice_close(&slice);
    return status;
}

static weir_status get_saved(weir_tool *tool, weir_error *err) {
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

static weir_status ask_job(weir_tool *tool, weir_client *client, const weir_remote_job *job, weir_error *err) {
    weir_buf body = {0};
    weir_put_literal(&body, "{\"operator\":");
    weir_exact_json_write_text(tool->uid != NULL ? tool->uid : "", &body);
    for (size_t i = 1; i < tool->operands.count; i++) {
        weir_put_literal(&body, i == 1 ? ",\"key\":[" : ",");
        weir_exact_json_write_text(tool->operands.items[i], &body);
    }
    weir_buf_printf(&body, "]}");
    weir_document reply = {0};
    weir_path path = weir_path_of("/jobs/%s/state", weir_document_text(&job->overview, "jid"));
    weir_status status = body.failed
                             ? weir_out_of_memory(err)
                             : weir_client_call(client, job, "POST", path.text, (const char *)body.data, &reply, err);
    weir_put_literal(&tool->out, weir_document_text(&reply, "lines"));
    weir_document_destroy(&reply);
    weir_buf_destroy(&body);
    return weir_key_search_end(&(weir_key_search){.has_fitted = true}, status, tool->out.size != 0, err);
}

static weir_status get_running(weir_tool *tool, weir_error *err) {
    const char *wanted = tool->operands.items[0];
    weir_client client;
    const weir_remote_job *job;
    weir_logger logger = weir_console_logger();
    weir_status status = weir_client_init(&client, tool->address, &logger, err);
    if (status == WEIR_OK && weir_client_find(&client, wanted, &job, err) != WEIR_OK)
        status = weir_fail(err, err->status, "there is no path '%s', and %s", wanted, err->message);
    if (status == WEIR_OK) status = ask_job(tool, &client, job, err);
    weir_client_destroy(&client);
    return status;
}

static weir_status get(weir_tool *tool, weir_error *err) {
    const char *wanted = tool->operands.items[0];
    bool is_saved = tool->address == NULL && (strchr(wanted, '/') != NULL || access(wanted, F_OK) == 0);
    return is_saved ? get_saved(tool, err) : get_running(tool, err);
}

static const weir_option options[] = {WEIR_OPERATOR_OPTION, WEIR_ADDRESS_OPTION(weir_tool), WEIR_STORAGE_OPTIONS, {0}};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 2, WEIR_OPERANDS_MAX, false, get}, argv);
}

const weir_command weir_state_get_command = {
    .name = "state get",
    .operands = "SNAPSHOT|ID KEY...",
    .summary = "Print one key's state and timers, in a snapshot or a running job",
    .details = "What is not a path is taken for a running job's name or id. A key of several fields takes a word for "
               "each. Put -- before one that starts with a dash. It prints a "
               "line of JSON for each operator that knows the key, and exits with 3 if none does.",
    .examples = "weir state get state/ alice\nweir state get user-totals alice\nweir state get "
                "savepoints/savepoint-1f2e FR 1042 --operator by-country",
    .options = options,
    .run = run,
};
