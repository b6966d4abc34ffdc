#include "launch.h"

#include <inttypes.h>

#include "base/error.h"
#include "connectors/rewind.h"
#include "snapshot/compatibility.h"

static weir_status check_place(const char *what, const char *place, weir_error *err) {
    if (place == NULL || place[0] == '/' || strstr(place, "://") != NULL) return WEIR_OK;
    if (strcmp(place, "-") == 0)
        return weir_fail(err, WEIR_USAGE,
                         "a cluster job has no standard streams; give '%s' a place with --input or --output", what);
    return weir_fail(err, WEIR_USAGE,
                     "%s: '%s' is relative; on a cluster, give a URI, or an absolute path that every machine has", what,
                     place);
}

static weir_status check_options(const weir_run_config *config, weir_error *err) {
    const weir_run_options *run = &config->run;
    if (config->job_path != NULL)
        return weir_fail(err, WEIR_USAGE, "unexpected argument '%s'; the jar is the job, and input goes after --input",
                         config->job_path);
    if (run->parallelism > WEIR_PARALLELISM_MAX)
        return weir_fail(err, WEIR_USAGE, "the parallelism can be %d at most", WEIR_PARALLELISM_MAX);
    if (run->fresh)
        return weir_fail(err, WEIR_USAGE,
                         "a cluster job cannot be sure that no other is writing, so it has no --fresh; remove the old "
                         "checkpoints and output, or name new places");
    if (run->checkpoints_in_memory)
        return weir_fail(err, WEIR_USAGE, "a cluster job keeps its checkpoints in a directory; pass --checkpoint-dir");
    if (config->listen != NULL)
        return weir_fail(err, WEIR_USAGE, "a cluster job has no --listen; Flink's own REST API and metrics serve it");
    if (run->memory_bytes != 0)
        return weir_fail(err, WEIR_USAGE,
                         "a cluster job has no --memory; its state lives in taskmanager.memory.managed.size");
    weir_status status = check_place("--checkpoint-dir", run->checkpoint_dir, err);
    return status == WEIR_OK ? check_place("-s", run->from_snapshot, err) : status;
}

static weir_status check_job(const weir_bound_job *bound, weir_error *err) {
    for (uint32_t i = 0; i < bound->job->node_count; i++) {
        const weir_node *node = bound->job->nodes[i];
        if (check_place(node->endpoint, bound->endpoints[i].location, err) != WEIR_OK) return err->status;
        if (node->source.one_shot)
            return weir_fail(err, WEIR_USAGE, "'%s' cannot go back to a checkpoint, so a failover would lose records",
                             weir_node_name(node));
    }
    return WEIR_OK;
}

weir_status weir_launch_init(weir_launch *launch, char *const *arguments, uint32_t parallelism, weir_logger logger,
                             weir_error *err) {
    weir_run_options *run = &launch->config.run;
    launch->bound = (weir_bound_job){0};
    weir_status status = weir_config_parse(&launch->config, arguments, err);
    if (status != WEIR_OK) return status;
    run->job = &weir_this_job;
    run->logger = logger;
    run->io.on_cluster = true;
    run->detached = false; /* That was the submitter's affair. */
    if (parallelism != 0) run->parallelism = parallelism;
    status = check_options(&launch->config, err);
    if (status == WEIR_OK) status = weir_bind_job(run, &launch->bound, err);
    return status == WEIR_OK ? check_job(&launch->bound, err) : status;
}

void weir_launch_destroy(weir_launch *launch) {
    weir_job_free(launch->bound.job);
    weir_config_destroy(&launch->config);
}

weir_status weir_launch_check(const weir_launch *launch, const weir_snapshot *snapshot, int stage, weir_error *err) {
    const weir_run_options *run = &launch->config.run;
    weir_manifest *declared;
    weir_status status = weir_plan_declare_stage(launch->bound.plan, stage, &declared, err);
    weir_restore_intent intent = {
        .drop_unclaimed = run->drop_unclaimed, .named = true, .is_spent = weir_file_output_is_spent};
    if (status == WEIR_OK) status = weir_check_restore(snapshot, declared, intent, &run->logger, err);
    weir_manifest_free(declared);
    return status;
}

static void put_text(weir_buf *out, const char *name, const char *value) {
    if (value != NULL) weir_buf_printf(out, "%s%c%s%c", name, '\0', value, '\0');
}

static void put_number(weir_buf *out, const char *name, int64_t value) {
    weir_buf_printf(out, "%s%c%" PRId64 "%c", name, '\0', value, '\0');
}

static void describe_stage(const weir_plan *plan, uint32_t index, weir_buf *out) {
    const weir_stage_plan *stage = &plan->stages[index];
    if (index == 0) {
        put_text(out, "stage", "sources");
        return;
    }
    if (stage->head->options.uid != NULL)
        put_text(out, "stage", stage->head->options.uid);
    else
        weir_buf_printf(out, "stage%c%s#%u%c", '\0', weir_node_name(stage->head), index, '\0');
    if (plan->exchanges[stage->first_exchange].edge->route == WEIR_ROUTE_GATHER) put_text(out, "single", "");
    if (weir_node_has_keyed_state(stage->head)) put_text(out, "keyed", "");
    for (uint32_t i = 0; i < stage->exchange_count; i++)
        put_number(out, "from", plan->exchanges[stage->first_exchange + i].from_stage);
}

void weir_launch_describe(const weir_launch *launch, weir_buf *out) {
    const weir_run_options *run = &launch->config.run;
    for (size_t i = 0; i < run->io.settings.count; i++)
        put_text(out, run->io.settings.items[i].name, run->io.settings.items[i].value);
    put_text(out, "name", run->job->name);
    put_text(out, "checkpoint-dir", run->checkpoint_dir);
    put_text(out, "savepoint-dir", launch->config.savepoint_dir);
    put_text(out, "snapshot", run->from_snapshot);
    put_number(out, "interval", run->checkpoint_interval);
    put_number(out, "key-groups", run->key_groups != 0 ? run->key_groups : weir_default_key_groups(run->parallelism));
    put_number(out, "keep-open", run->keep_open);
    put_number(out, "drop-unclaimed", run->drop_unclaimed);
    for (uint32_t i = 0; i < launch->bound.plan->stage_count; i++) describe_stage(launch->bound.plan, i, out);
}
