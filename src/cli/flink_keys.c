/* Flink's keys that mean nothing here. Where Weir has keys of its own in a family, the others are listed one by one, so
 * that a misspelt one is refused. */
#include <fnmatch.h>

#include "base/bytes.h"
#include "cli/options.h"

/* clang-format off */
static const char *const ignored_keys[] = {
    "akka.*", "blob.*", "classloader.*", "client.*", "cluster.*", "containerized.*", "env.*", "external-resource*",
    "fs.*", "heartbeat.*", "high-availability*", "historyserver.*", "io.tmp.dirs", "job-result-store.*", "jobmanager.*",
    "jobstore.*", "kubernetes.*", "metrics.*", "pekko.*", "process.*", "python.*", "resourcemanager.*", "security.*",
    "slot.*", "slotmanager.*", "sql-client.*", "sql-gateway.*", "table.*", "task.*", "taskmanager.*", "traces.*",
    "web.*", "yarn.*",

    "rest.address", "rest.bind-address", "rest.bind-port", "rest.port", "rest.client.*", "rest.server.*",
    "rest.flamegraph.*", "rest.profiling.*", "rest.retry.*", "rest.connection-timeout", "rest.idleness-timeout",

    "execution.attached", "execution.target", "execution.runtime-mode", "execution.batch*", "execution.job-listeners",
    "execution.shutdown-on-attached-exit", "execution.buffer-timeout", "execution.buffer-timeout.enabled",
    "execution.buffer-timeout.interval", "execution.savepoint-restore-mode", "execution.state-recovery.claim-mode",
    "execution.state-recovery.from-local", "execution.state-recovery.without-channel-state.checkpoint-id",

    "execution.checkpointing.aligned-checkpoint-timeout", "execution.checkpointing.checkpoints-after-tasks-finish*",
    "execution.checkpointing.cleaner.parallel-mode", "execution.checkpointing.create-subdir",
    "execution.checkpointing.data-inline-threshold", "execution.checkpointing.externalized-checkpoint-retention",
    "execution.checkpointing.file-merging.*", "execution.checkpointing.incremental",
    "execution.checkpointing.interval-during-backlog", "execution.checkpointing.local-backup.*",
    "execution.checkpointing.max-concurrent-checkpoints",
    "execution.checkpointing.mode", "execution.checkpointing.snapshot-compression", "execution.checkpointing.timeout",
    "execution.checkpointing.tolerable-failed-checkpoints", "execution.checkpointing.unaligned",
    "execution.checkpointing.unaligned.*", "execution.checkpointing.write-buffer-size",

    "pipeline.auto-generate-uids", "pipeline.auto-watermark-interval", "pipeline.cached-files", "pipeline.classpaths",
    "pipeline.closure-cleaner-level", "pipeline.force-*", "pipeline.generic-types", "pipeline.global-job-parameters",
    "pipeline.jars", "pipeline.jobvertex-parallelism-overrides", "pipeline.name", "pipeline.object-reuse",
    "pipeline.operator-chaining*", "pipeline.serialization-config", "pipeline.vertex-*",
    "pipeline.watermark-alignment.*",

    "state.backend.async", "state.backend.forst.*", "state.backend.incremental", "state.backend.latency-track.*",
    "state.backend.local-recovery", "state.changelog.*", "state.latency-track.*", "state.storage.fs.*",
    "state.backend.rocksdb.block.*", "state.backend.rocksdb.bloom-filter.*", "state.backend.rocksdb.checkpoint.*",
    "state.backend.rocksdb.compaction.*", "state.backend.rocksdb.compression.*", "state.backend.rocksdb.files.open",
    "state.backend.rocksdb.log.*", "state.backend.rocksdb.memory.*",
    "state.backend.rocksdb.metrics.*", "state.backend.rocksdb.options-factory",
    "state.backend.rocksdb.predefined-options", "state.backend.rocksdb.thread.num",
    "state.backend.rocksdb.timer-service.*", "state.backend.rocksdb.use-*", "state.backend.rocksdb.write*",
};
/* clang-format on */

bool weir_is_ignored_flink_key(const char *key) {
    for (size_t i = 0; i < WEIR_LENGTH(ignored_keys); i++)
        if (fnmatch(ignored_keys[i], key, 0) == 0) return true;
    return false;
}
