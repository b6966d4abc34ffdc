#include "cli/state/tool.h"

#include <errno.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/nearest.h"
#include "cli/console.h"
#include "cli/job_file.h"
#include "runtime/binding.h"

enum { FLUSH_SIZE = 128 << 10, ATTEMPTS = 10 };

static weir_status pass_on(weir_tool *tool, char *const *first, char *const *end, weir_error *err) {
    for (; first != end && *first != NULL; first++)
        if (!weir_vector_push(&tool->passed_on, *first)) return weir_out_of_memory(err);
    return WEIR_OK;
}

static weir_status take_argument(weir_tool *tool, const weir_tool_spec *spec, char *const **argv, bool *only_operands,
                                 weir_error *err) {
    char *const *start = *argv;
    weir_argument argument = {.value = *start};
    if (*only_operands || strcmp(*start, "--") == 0) {
        (*argv)++;
        if (!*only_operands) {
            *only_operands = true;
            return WEIR_OK;
        }
    } else if (weir_argument_next(spec->options, argv, &argument, err) != WEIR_OK) {
        return err->status;
    }
    if (argument.option != NULL && argument.option->set == NULL) return pass_on(tool, start, *argv, err);
    if (argument.option != NULL) return weir_option_apply(argument.option, tool, argument.typed, argument.value, err);
    if (tool->operands.count == spec->most_operands)
        return weir_fail(err, WEIR_USAGE, "unexpected argument '%s'; --help shows the usage", argument.value);
    tool->operands.items[tool->operands.count++] = argument.value;
    return WEIR_OK;
}

static bool is_own_option(const weir_tool_spec *spec, char *const *argv) {
    weir_argument argument;
    weir_error ignored;
    return weir_argument_next(spec->options, &argv, &argument, &ignored) == WEIR_OK && argument.option != NULL &&
           argument.option->set != NULL;
}

static weir_status parse(weir_tool *tool, const weir_tool_spec *spec, char *const *argv, weir_error *err) {
    bool only_operands = false;
    while (*argv != NULL && !(spec->takes_job && tool->operands.count == spec->most_operands))
        if (take_argument(tool, spec, &argv, &only_operands, err) != WEIR_OK) return err->status;
    if (tool->operands.count < spec->least_operands)
        return weir_fail(err, WEIR_USAGE, "an argument is missing; --help shows the usage");
    /* The command's own options may also stand among the job's. */
    while (!only_operands && *argv != NULL && strcmp(*argv, "--") != 0) {
        bool is_own = is_own_option(spec, argv);
        if ((is_own ? take_argument(tool, spec, &argv, &only_operands, err) : pass_on(tool, argv, argv + 1, err)) !=
            WEIR_OK)
            return err->status;
        argv += !is_own;
    }
    if (pass_on(tool, argv, NULL, err) != WEIR_OK) return err->status;
    if (!weir_vector_push(&tool->passed_on, NULL)) return weir_out_of_memory(err);
    return weir_config_parse(&tool->config, tool->passed_on.items, err);
}

static weir_status write_out(weir_tool *tool, weir_error *err) {
    if (tool->out.failed) return weir_out_of_memory(err);
    size_t size = tool->out.size;
    tool->out.size = 0;
    tool->has_written |= size != 0;
    if (size == 0 || fwrite(tool->out.data, 1, size, stdout) == size) return WEIR_OK;
    return weir_fail(err, WEIR_IO, "cannot write to standard output: %s", strerror(errno));
}

weir_status weir_tool_flush(weir_tool *tool, weir_error *err) {
    return tool->out.size >= FLUSH_SIZE || tool->out.failed ? write_out(tool, err) : WEIR_OK;
}

static void close_snapshots(weir_tool *tool) {
    for (size_t i = 0; i < WEIR_LENGTH(tool->snapshots); i++) {
        weir_snapshot_free(tool->snapshots[i]);
        tool->snapshots[i] = NULL;
    }
}

/* A running job may remove the checkpoint that is being read. Its next one serves, unless some output has gone. */
static weir_status run_on_latest(weir_tool *tool, const weir_tool_spec *spec, weir_error *err) {
    for (int attempt = 1;; attempt++) {
        weir_status status = spec->run(tool, err);
        if (status != WEIR_CORRUPT ||
            !(weir_snapshot_was_pruned(tool->snapshots[0]) || weir_snapshot_was_pruned(tool->snapshots[1])))
            return status;
        if (tool->has_written || attempt == ATTEMPTS)
            return weir_fail(err, WEIR_IO,
                             "the job is running, and removed the checkpoint that was being read; take one that stays "
                             "with `weir savepoint`");
        close_snapshots(tool);
        tool->out.size = 0;
    }
}

int weir_tool_main(const weir_tool_spec *spec, char *const *argv) {
    weir_tool tool = {0};
    weir_error err;
    weir_status status = parse(&tool, spec, argv, &err);
    if (status == WEIR_OK) status = run_on_latest(&tool, spec, &err);
    /* After a failure, whole lines still go out, and before its message. */
    while (status != WEIR_OK && tool.out.size != 0 && tool.out.data[tool.out.size - 1] != '\n') tool.out.size--;
    weir_error ignored;
    weir_status written = write_out(&tool, status == WEIR_OK ? &err : &ignored);
    if (status != WEIR_OK) (void)fflush(stdout);
    weir_buf_destroy(&tool.out);
    close_snapshots(&tool);
    weir_config_destroy(&tool.config);
    free((void *)tool.passed_on.items);
    return weir_console_finish(status != WEIR_OK ? status : written, &err);
}

weir_status weir_fail_no_operator(const weir_manifest *manifest, const char *uid, weir_status status, weir_error *err) {
    weir_nearest nearest = {.wanted = uid};
    for (size_t i = 0; i < manifest->operators.count; i++)
        weir_nearest_offer(&nearest, manifest->operators.items[i].uid);
    if (nearest.best == NULL) return weir_fail(err, status, "there is no operator '%s'", uid);
    return weir_fail(err, status, "there is no operator '%s'; the nearest is '%s'", uid, nearest.best);
}

weir_status weir_tool_open(weir_tool *tool, size_t operand, weir_error *err) {
    weir_snapshot **snapshot = &tool->snapshots[operand];
    weir_status status = weir_snapshot_open(tool->operands.items[operand], tool->config.run.io.settings, snapshot, err);
    if (status != WEIR_OK || operand != 0 || tool->uid == NULL) return status;
    const weir_manifest *manifest = (*snapshot)->manifest;
    return weir_manifest_find(manifest, tool->uid) != NULL
               ? WEIR_OK
               : weir_fail_no_operator(manifest, tool->uid, WEIR_USAGE, err);
}

bool weir_tool_selects(const weir_tool *tool, const weir_operator_info *info) {
    return tool->uid == NULL || strcmp(tool->uid, info->uid) == 0;
}

static const char stand_in[] = "/no place was named";

/* If the command line names no place for the job's inputs, or for its outputs, each gets a stand-in. */
static bool add_stand_ins(weir_run_config *config, const weir_job *job) {
    bool has_inputs = config->inputs.count != 0, has_outputs = config->outputs.count != 0;
    for (uint32_t i = 0; i < job->node_count; i++) {
        const weir_node *node = job->nodes[i];
        bool is_input = node->kind == WEIR_NODE_SOURCE;
        if (node->endpoint == NULL || (is_input ? has_inputs : has_outputs)) continue;
        weir_setting place = {.value = weir_arena_printf(&config->arena, "%s=%s/%u/", node->endpoint, stand_in, i)};
        if (place.value == NULL || !weir_vector_push(is_input ? &config->inputs : &config->outputs, place))
            return false;
    }
    config->run.inputs = (weir_settings){config->inputs.items, config->inputs.count};
    config->run.outputs = (weir_settings){config->outputs.items, config->outputs.count};
    return true;
}

bool weir_is_unplaced(const weir_operator_info *declared) {
    return declared->identity != NULL && strstr(declared->identity, stand_in) != NULL;
}

weir_status weir_tool_declare_job(weir_tool *tool, weir_manifest **out, weir_error *err) {
    weir_run_options *run = &tool->config.run;
    weir_job *unbound = NULL;
    weir_bound_job bound = {0};
    weir_status status = weir_job_file_load(tool->config.job_path, &run->job, &run->code_hash, err);
    if (status == WEIR_OK) status = weir_job_new(run->job, run->arguments, &unbound, err);
    if (status == WEIR_OK && !add_stand_ins(&tool->config, unbound)) status = weir_out_of_memory(err);
    if (status == WEIR_OK) status = weir_bind_job(run, &bound, err);
    if (status == WEIR_OK) status = weir_plan_declare(bound.plan, out, err);
    weir_job_free(unbound);
    weir_job_free(bound.job);
    return status;
}
