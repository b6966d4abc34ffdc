/* The options and configuration keys of `weir run`. docs/configuration.md lists the same. */
#include "base/error.h"
#include "cli/config.h"
#include "cli/options.h"

static weir_status add_location(void *list, const char *text, weir_error *err) {
    weir_setting setting = {0};
    if (weir_set_text(&setting.value, text, err) != WEIR_OK) return err->status;
    return weir_vector_push((weir_setting_list *)list, setting) ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status add_column(void *target, const char *text, weir_error *err) {
    weir_run_config *config = target;
    const char *equals = strchr(text, '=');
    if (equals == NULL || equals == text) return weir_fail(err, WEIR_USAGE, "'%s' is not FIELD=HEADER", text);
    weir_setting column = {weir_arena_text(&config->arena, (weir_string){text, (size_t)(equals - text)}), equals + 1};
    return column.name != NULL && weir_vector_push(&config->columns, column) ? WEIR_OK : weir_out_of_memory(err);
}

static weir_status set_format(void *field, const char *text, weir_error *err) {
    return weir_format_named(text, field, err);
}

static weir_status set_parallelism(void *field, const char *text, weir_error *err) {
    if (weir_set_count(field, text, err) == WEIR_OK && *(uint32_t *)field <= WEIR_PARALLELISM_MAX) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "'%s' is not a whole number from 1 to %d", text, WEIR_PARALLELISM_MAX);
}

static weir_status set_key_groups(void *field, const char *text, weir_error *err) {
    if (strcmp(text, "-1") != 0) return weir_set_count(field, text, err);
    *(uint32_t *)field = 0;
    return WEIR_OK;
}

/* Flink's older names for a backend also said where checkpoints go. */
static weir_status set_backend(void *field, const char *text, weir_error *err) {
    enum { HEAP, ROCKSDB, HASHMAP, FILESYSTEM, JOBMANAGER };
    weir_run_options *run = field;
    int index;
    weir_status status = weir_choose("heap|rocksdb|hashmap|filesystem|jobmanager", text, &index, err);
    run->backend = index == ROCKSDB ? WEIR_BACKEND_ROCKSDB : WEIR_BACKEND_HEAP;
    run->checkpoints_in_memory |= index == JOBMANAGER;
    return status;
}

static weir_status set_in_memory(void *field, const char *text, weir_error *err) {
    int index;
    weir_status status = weir_choose("filesystem|memory|jobmanager", text, &index, err);
    *(bool *)field = index > 0;
    return status;
}

static weir_status set_restart_type(void *field, const char *text, weir_error *err) {
    int index;
    weir_status status = weir_choose("exponential-delay|fixed-delay|failure-rate|none|"
                                     "exponentialdelay|fixeddelay|failurerate|disable|off",
                                     text, &index, err);
    *(weir_restart_type *)field = index < 8 ? (weir_restart_type)(index % 4) : WEIR_RESTART_NEVER;
    return status;
}

static weir_status set_log_format(void *field, const char *text, weir_error *err) {
    int index;
    weir_status status = weir_choose("text|json", text, &index, err);
    *(bool *)field = status == WEIR_OK && index == 1;
    return status;
}

#define SETS(setter, field) .set = (setter), .offset = offsetof(weir_run_config, field)

/* clang-format off */
const weir_option weir_config_options[] = {
    {.name = "input", .value = "[NAME=]PATH", SETS(add_location, inputs),
     .help = "A file, a directory, a URI, or - for standard input (the default). NAME picks one of several inputs."},
    {.name = "output", .value = "[NAME=]PATH", SETS(add_location, outputs),
     .help = "A file, a directory, a URI, or - for standard output (the default). NAME picks one of several outputs."},
    {.name = "follow", SETS(weir_set_switch, run.io.follow),
     .help = "Keep reading as files grow or appear."},
    {.name = "column", .value = "FIELD=HEADER", .set = add_column,
     .help = "Read a field from a column of another name."},
    {.name = "input-format", .value = "csv|jsonl", SETS(set_format, run.io.format.input),
     .help = "The format of the input, where its name does not tell."},
    {.name = "output-format", .value = "csv|jsonl", SETS(set_format, run.io.format.output),
     .help = "The format of the output, where its name does not tell. By default, that of the input."},
    {.name = "delimiter", .value = "CHARACTER", SETS(weir_set_text, run.io.format.delimiter),
     .help = "The delimiter of CSV input, or tab or spaces, if it is not found from the header."},
    {.name = "decimal-mark", .value = "point|comma", SETS(weir_set_text, run.io.format.decimal_mark),
     .help = "Whether 1,234 is over a thousand (point) or just over one (comma)."},
    {.name = "date-order", .value = "dmy|mdy", SETS(weir_set_text, run.io.format.date_order),
     .help = "Whether 01/02/2024 is in February (dmy) or in January (mdy)."},
    {.name = "epoch-unit", .value = "s|ms|us|ns", SETS(weir_set_text, run.io.format.epoch_unit),
     .help = "What a number in a time field counts since 1970."},
    {.name = "time-zone", .value = "ZONE", SETS(weir_set_text, run.io.format.time_zone),
     .help = "The zone of times that name none, such as Europe/Paris. By default, UTC."},
    {.name = "encoding", .value = "NAME", SETS(weir_set_text, run.io.format.encoding),
     .help = "The encoding of input that is not UTF-8, such as windows-1252 or utf-16."},
    {.name = "dialect", .value = "exact|excel", SETS(weir_set_text, run.io.format.dialect),
     .help = "Write CSV as exact data (the default), or to be opened in a spreadsheet."},
    {.name = "rejects", .value = "FILE", SETS(weir_set_text, run.rejects),
     .help = "Write records that fail here, with their cause, instead of stopping."},
    {.name = "any-order", SETS(weir_set_switch, run.io.any_order),
     .help = "Let the workers share an input's files, instead of reading them as one stream."},
    {.name = "roll-size", .value = "SIZE", SETS(weir_set_size, run.io.roll_size),
     .help = "Hold a directory's output back until there is this much, and write it as one part."},
    {.name = "roll-interval", .value = "DURATION", SETS(weir_set_duration, run.io.roll_interval),
     .help = "Hold a directory's output back until it is this old, and write it as one part."},
    {.name = "skip-file", .value = "PATH", SETS(add_location, skip_files),
     .help = "If this input file stops the job, count what it holds as read."},
    {.name = "read-as-new", .value = "PATH", SETS(add_location, new_files),
     .help = "If this input file has changed or is a copy, read all of it as new records."},
    {.name = "accept-lost-output", SETS(weir_set_switch, run.io.accept_lost_output),
     .help = "Go on although output that the last checkpoint staged is missing."},
    {.name = "accept-format-change", SETS(weir_set_switch, run.io.accept_format_change),
     .help = "Go on although the options read numbers, times or text in another way than before."},

    {.name = "reject-limit", .value = "PERCENT", SETS(weir_set_count, run.reject_limit),
     .help = "Stop when more than this share of recent records is rejected. Default: 90."},
    {.name = "hold-watermark", SETS(weir_set_switch, run.hold_watermarks),
     .help = "Let event time stand still until the input ends, so that unsorted files have no late records."},

    {.name = "checkpoint-dir", .value = "DIR", .key = "execution.checkpointing.dir",
     .former_keys = {"state.checkpoints.dir", "state.backend.fs.checkpointdir"}, SETS(weir_set_text, run.checkpoint_dir),
     .help = "Keep checkpoints here, and resume from the latest."},
    {.name = "checkpoint-interval", .value = "DURATION", .key = "execution.checkpointing.interval",
     SETS(weir_set_duration, run.checkpoint_interval),
     .help = "The time between checkpoints, which is also how often output is committed. Default: 10s."},
    {.name = "checkpoint-storage", .value = "filesystem|memory", .key = "execution.checkpointing.storage",
     .former_keys = {"state.checkpoint-storage"}, SETS(set_in_memory, run.checkpoints_in_memory),
     .help = "Memory is for development: it needs no directory and commits output, but ends with the process."},
    {.key = "execution.checkpointing.min-pause", .value = "DURATION", SETS(weir_set_delay, run.checkpoint_min_pause),
     .help = "The least time from the end of one checkpoint to the start of the next. Default: 0."},
    {.key = "execution.checkpointing.tolerable-outage", .value = "DURATION",
     SETS(weir_set_duration, run.checkpoint_outage),
     .help = "How long checkpoints may keep failing before the job fails. Default: 10min."},
    {.key = "execution.checkpointing.num-retained", .former_keys = {"state.checkpoints.num-retained"}, .value = "N",
     SETS(weir_set_count, run.checkpoints_retained),
     .help = "How many checkpoints to keep. Default: 1."},
    {.name = "savepoint-dir", .value = "DIR", .key = "execution.checkpointing.savepoint-dir",
     .former_keys = {"state.savepoints.dir", "savepoints.state.backend.fs.dir"}, SETS(weir_set_text, savepoint_dir),
     .help = "Where savepoints go when their command names no directory."},
    {.name = "from-savepoint", .letter = 's', .flink_name = "--fromSavepoint", .value = "PATH",
     .key = "execution.state-recovery.path", .former_keys = {"execution.savepoint.path"},
     SETS(weir_set_text, run.from_snapshot),
     .help = "Start from a savepoint, a checkpoint, or the latest checkpoint in a directory."},
    {.name = "allow-non-restored-state", .letter = 'n', .flink_name = "--allowNonRestoredState",
     .key = "execution.state-recovery.ignore-unclaimed-state",
     .former_keys = {"execution.savepoint.ignore-unclaimed-state"}, SETS(weir_set_switch, run.drop_unclaimed),
     .help = "Drop stored state that the job no longer declares, and list it."},
    {.name = "fresh", SETS(weir_set_switch, run.fresh),
     .help = "Start again from nothing, replacing this job's checkpoints and output."},
    {.name = "keep-open", SETS(weir_set_switch, run.keep_open),
     .help = "At the end of input, leave event-time timers and windows for the next run."},

    {.name = "target", .letter = 't', .value = "flink://HOST:PORT", SETS(weir_set_text, target),
     .help = "Package the job, and run it on the Flink cluster that has its REST API there."},
    {.name = "parallelism", .letter = 'p', .value = "N", .key = "parallelism.default",
     SETS(set_parallelism, run.parallelism),
     .help = "Worker threads. It may change between runs. Default: 1."},
    {.name = "max-parallelism", .value = "N", .key = "pipeline.max-parallelism", SETS(set_key_groups, run.key_groups),
     .help = "The number of key groups. Default: that of the snapshot, or 128."},
    {.name = "state-backend", .value = "heap|rocksdb", .key = "state.backend.type", .former_keys = {"state.backend"},
     SETS(set_backend, run),
     .help = "Where working state lives. It may change between runs. Default: heap."},
    {.name = "memory", .value = "SIZE", .key = "taskmanager.memory.process.size", SETS(weir_set_size, run.memory_bytes),
     .help = "The budget of the whole process, such as 512M. Default: 90% of what the machine allows, or half on RocksDB."},
    {.name = "local-dir", .value = "DIR", .key = "state.backend.rocksdb.localdir", SETS(weir_set_text, run.local_dir),
     .help = "Where RocksDB keeps its working files. Default: $TMPDIR or /var/tmp."},
    {.key = "state.backend.rocksdb.rate-limit", .value = "SIZE", SETS(weir_set_size, run.disk_rate),
     .help = "The most that RocksDB writes to its disk in a second. Default: no limit."},
    {.key = "state.backend.rocksdb.row-cache", .value = "SIZE", SETS(weir_set_size, run.cache_bytes),
     .help = "Keeps fewer rows and timers in memory than the budget allows."},

    {.name = "restart", .value = "exponential-delay|fixed-delay|failure-rate|none", .key = "restart-strategy.type",
     .former_keys = {"restart-strategy"}, SETS(set_restart_type, restart.type),
     .help = "How a job with a checkpoint directory restarts after a failure. Default: exponential-delay."},
    {.key = "restart-strategy.fixed-delay.attempts", .value = "N", SETS(weir_set_count, restart.fixed.attempts),
     .help = "Restarts before giving up. Default: 1."},
    {.key = "restart-strategy.fixed-delay.delay", .value = "DURATION", SETS(weir_set_delay, restart.fixed.delay),
     .help = "The wait before a restart. Default: 1s."},
    {.key = "restart-strategy.failure-rate.max-failures-per-interval", .value = "N",
     SETS(weir_set_count, restart.rate.failures),
     .help = "Restarts within the interval before giving up. Default: 1."},
    {.key = "restart-strategy.failure-rate.failure-rate-interval", .value = "DURATION",
     SETS(weir_set_duration, restart.rate.interval),
     .help = "The interval over which failures are counted. Default: 1min."},
    {.key = "restart-strategy.failure-rate.delay", .value = "DURATION", SETS(weir_set_delay, restart.rate.delay),
     .help = "The wait before a restart. Default: 1s."},
    {.key = "restart-strategy.exponential-delay.initial-backoff", .value = "DURATION",
     SETS(weir_set_duration, restart.exponential.initial),
     .help = "The first wait. Default: 1s."},
    {.key = "restart-strategy.exponential-delay.max-backoff", .value = "DURATION",
     SETS(weir_set_duration, restart.exponential.longest),
     .help = "The longest wait. Default: 1min."},
    {.key = "restart-strategy.exponential-delay.backoff-multiplier", .value = "NUMBER",
     SETS(weir_set_number, restart.exponential.multiplier),
     .help = "How much each wait grows. Default: 1.5."},
    {.key = "restart-strategy.exponential-delay.jitter-factor", .value = "NUMBER",
     SETS(weir_set_number, restart.exponential.jitter),
     .help = "The share of a wait that is random. Default: 0.1."},
    {.key = "restart-strategy.exponential-delay.reset-backoff-threshold", .value = "DURATION",
     SETS(weir_set_duration, restart.exponential.reset_after),
     .help = "After running this long, waits start from the first again. Default: 1h."},
    {.key = "restart-strategy.exponential-delay.attempts-before-reset-backoff", .value = "N",
     SETS(weir_set_count, restart.exponential.attempts),
     .help = "Restarts in a row before giving up. Default: no limit."},

    {.key = "kafka.accept", .value = "RISK",
     .help = "Go on past a stop of a Kafka input or output. Its message gives the value, which works once."},
    {.key = "kafka.partition.discovery.interval", .value = "DURATION",
     .help = "How often a Kafka input looks for new partitions. Default: 10s."},
    {.key = "kafka.*", .value = "VALUE",
     .help = "Any librdkafka property. kafka.for.NAME.PROPERTY sets it for one input or output."},
    {.key = "s3.endpoint", .value = "URL",
     .help = "The server of s3:// locations. Default: $AWS_ENDPOINT_URL, or AWS."},
    {.key = "s3.endpoint.region", .value = "REGION", .former_keys = {"s3.region"},
     .help = "The bucket's region. Default: $AWS_REGION, the AWS profile's, or us-east-1."},
    {.key = "s3.path.style.access", .value = "true|false", .former_keys = {"s3.path-style-access"},
     .help = "Name the bucket in the path, not in the host. Default: true with an endpoint."},
    {.key = "s3.access-key", .value = "ID", .former_keys = {"s3.access.key"},
     .help = "With s3.secret-key, comes before AWS's variables, profiles and roles."},
    {.key = "s3.secret-key", .value = "SECRET", .former_keys = {"s3.secret.key"},
     .help = "Give it in a --config file, since other users can see a command line."},
    {.key = "s3.connection.establish.timeout", .value = "DURATION", .former_keys = {"s3.connect-timeout"},
     .help = "How long connecting may take. Default: 5s."},
    {.key = "s3.connection.timeout", .value = "DURATION", .former_keys = {"s3.socket-timeout"},
     .help = "How long a request may stall. Default: 30s."},
    {.key = "s3.attempts.maximum", .value = "N", .former_keys = {"s3.max-error-retries"},
     .help = "Retries of a request that failed. Default: 5."},
    {.key = "dfs.webhdfs.socket.connect-timeout", .value = "DURATION",
     .help = "How long connecting to HDFS may take. Default: 5s."},
    {.key = "dfs.webhdfs.socket.read-timeout", .value = "DURATION",
     .help = "How long a request to HDFS may stall. Default: 30s."},
    {.key = "dfs.http.client.retry.max.attempts", .value = "N",
     .help = "Retries of a request to HDFS that failed. Default: 5."},

    {.name = "listen", .value = "HOST:PORT", .key = "rest.listen", SETS(weir_set_text, listen),
     .help = "Also serve the REST API over TCP. Off loopback, it needs a token."},
    {.name = "token-file", .value = "FILE", .key = "rest.token-file", SETS(weir_set_text, token_file),
     .help = "Holds the token that requests over TCP must carry. Default: $WEIR_TOKEN."},
    {.name = "detached", .letter = 'd', SETS(weir_set_switch, run.detached),
     .help = "Once the job is running, print its id and leave it in the background."},
    {.name = "log-file", .value = "FILE", SETS(weir_set_text, log_file),
     .help = "Where a detached job appends its messages. Default: a file beside its socket."},
    {.name = "log-format", .value = "text|json", SETS(set_log_format, logs_json),
     .help = "With json, each message is an object on a line of its own."},
    {.name = "quiet", .letter = 'q', SETS(weir_set_switch, quiet),
     .help = "Show no progress line and no summary."},
    {.name = "report", .value = "FILE", SETS(weir_set_text, report),
     .help = "At the end, write the run's figures here as JSON."},
    {.name = "config", .value = "FILE",
     .help = "Read configuration keys from a YAML file, such as Flink's config.yaml."},
    {.name = "define", .letter = 'D', .value = "KEY=VALUE",
     .help = "Set a configuration key. `weir help keys` lists them."},
    {.name = "help", .letter = 'h',
     .help = "Show this help."},
    {0},
};
/* clang-format on */
