/* `weir state import-flink`: runs flink/importer on a Java job's savepoint, and loads the lines that it prints. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/package.h"
#include "cli/state/import_job.h"
#include "cli/state/load.h"

/* The exit statuses of its Main.java. */
enum { READ_ALL = 0, WRONG_FLINK = 2, REFUSED = 3, LOADER_FAILED = 4 };

static weir_status find_savepoint(const char *given, weir_path *metadata, weir_error *err) {
    const char *path = strncmp(given, "file:/", strlen("file:/")) == 0 ? given + strlen("file:") : given;
    if (strstr(path, "://") != NULL)
        return weir_fail(err, WEIR_USAGE, "copy %s to this machine first; a savepoint of Flink's may be moved", given);
    weir_snapshot *own = NULL;
    bool is_own = weir_snapshot_open(path, (weir_settings){0}, &own, err) == WEIR_OK;
    weir_snapshot_free(own);
    if (is_own) return weir_fail(err, WEIR_USAGE, "%s is already a snapshot of Weir's; restore it with -s", given);
    weir_path named = weir_path_of(strcmp(basename(path), "_metadata") == 0 ? "%s" : "%s/_metadata", path);
    if (realpath(named.text, metadata->text) != NULL) return WEIR_OK;
    return weir_fail(err, WEIR_REFUSED,
                     "%s is not a savepoint of Flink's (%s: %s); name the directory that `flink stop` printed", given,
                     named.text, strerror(errno));
}

static weir_status find_flink(const weir_tool *tool, const char **home, weir_error *err) {
    *home = tool->flink_home != NULL ? tool->flink_home : getenv("FLINK_HOME");
    if (*home == NULL || **home == '\0')
        return weir_fail(err, WEIR_USAGE, "the import needs Flink 2.2; set FLINK_HOME, or give --flink-home");
    glob_t found;
    bool has_jars = glob(weir_path_of("%s/lib/flink-dist*.jar", *home).text, 0, NULL, &found) == 0;
    globfree(&found);
    return has_jars
               ? WEIR_OK
               : weir_fail(err, WEIR_USAGE, "%s has no lib/flink-dist*.jar; name the directory of Flink 2.2", *home);
}

static weir_status check_jars(const char *jars, weir_error *err) {
    weir_string rest = weir_text(jars);
    for (weir_string jar; weir_string_split(&rest, ':', &jar);) {
        weir_path path = weir_path_of("%.*s", WEIR_STRING_ARGS(jar));
        if (jar.size != 0 && access(path.text, R_OK) != 0)
            return weir_fail(err, WEIR_USAGE, "--jar: cannot read '%s': %s", path.text, strerror(errno));
    }
    return WEIR_OK;
}

static weir_status describe_job(weir_tool *tool, FILE *file, weir_error *err) {
    weir_manifest *declared = NULL;
    weir_buf text = {0};
    weir_status status = weir_tool_declare_job(tool, &declared, err);
    if (status == WEIR_OK) weir_import_describe_job(declared, &text);
    if (status == WEIR_OK && text.failed) status = weir_out_of_memory(err);
    if (status == WEIR_OK && (fwrite(text.data, 1, text.size, file) != text.size || fseek(file, 0, SEEK_SET) != 0))
        status = weir_fail_errno(err, errno, "cannot write a temporary file");
    weir_buf_destroy(&text);
    weir_manifest_free(declared);
    return status;
}

/* What the reader prints becomes this process's standard input. */
static weir_status start_reader(const char *const *command, FILE *job, pid_t *reader, weir_error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return weir_fail_errno(err, errno, "cannot make a pipe");
    posix_spawn_file_actions_t actions;
    int failure = dup2(ends[0], STDIN_FILENO) < 0 ? errno : posix_spawn_file_actions_init(&actions);
    if (failure == 0) {
        failure = posix_spawn_file_actions_adddup2(&actions, fileno(job), STDIN_FILENO);
        if (failure == 0) failure = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        if (failure == 0) failure = posix_spawnp(reader, command[0], &actions, NULL, (char *const *)command, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(ends[0]);
    close(ends[1]);
    return failure == 0 ? WEIR_OK : weir_fail_errno(err, failure, "cannot run `java`, which the import needs");
}

/* The lines end properly only if all was read, so a load that succeeded is whole, and one that failed may not know why.
 */
static weir_status load_from(pid_t reader, weir_tool *tool, const char *home, weir_error *err) {
    weir_status status = weir_state_load(tool, "-", "the state read from Flink", err);
    close(STDIN_FILENO);
    int outcome = 0;
    if (waitpid(reader, &outcome, 0) != reader || status == WEIR_OK) return status;
    switch (WIFEXITED(outcome) ? WEXITSTATUS(outcome) : -1) {
    case READ_ALL:
    case LOADER_FAILED: return status;
    case WRONG_FLINK:
        return weir_fail(err, WEIR_USAGE, "%s is not Flink 2.2, which also reads the savepoints of earlier ones", home);
    case REFUSED:
        return weir_fail(err, WEIR_REFUSED,
                         "%s cannot be carried over as it is; see the list above. Nothing was written",
                         tool->operands.items[0]);
    default:
        return weir_fail(err, WEIR_IO,
                         "Java ended before it had read %s. If it ran out of memory, give it more with "
                         "JDK_JAVA_OPTIONS=-Xmx..., or take a canonical savepoint, which needs little",
                         tool->operands.items[0]);
    }
}

static weir_status import(weir_tool *tool, weir_error *err) {
    if (tool->config.job_path == NULL)
        return weir_fail(err, WEIR_USAGE, "name the Weir job that is to have the state; --help shows the usage");
    const char *home = "", *jars = tool->jars != NULL ? tool->jars : "", *temporary = getenv("TMPDIR");
    weir_path metadata, bridge;
    if (find_savepoint(tool->operands.items[0], &metadata, err) != WEIR_OK || check_jars(jars, err) != WEIR_OK ||
        find_flink(tool, &home, err) != WEIR_OK || weir_find_bridge(&bridge, err) != WEIR_OK)
        return err->status;
    weir_path classes = weir_path_of("%s/importer/*:%s/lib/*", bridge.text, home),
              scratch =
                  weir_path_of("-Djava.io.tmpdir=%s", temporary != NULL && *temporary != '\0' ? temporary : "/tmp");
    /* clang-format off */
    const char *const command[] = {
        "java", "-cp", classes.text, scratch.text, "-XX:+UseSerialGC", "-XX:MaxRAMPercentage=50",
        "-XX:+DisplayVMOutputToStderr", "-Xlog:disable", "-Dlog4j2.level=OFF", /* Standard output is for the lines. */
        "--add-opens=java.base/java.lang=ALL-UNNAMED", "--add-opens=java.base/java.util=ALL-UNNAMED", /* For Kryo. */
        "--add-opens=java.base/java.time=ALL-UNNAMED",
        "weir.importer.Main", metadata.text, jars, tool->config.run.drop_unclaimed ? "drop" : "refuse", NULL};
    /* clang-format on */
    FILE *job = tmpfile();
    if (job == NULL) return weir_fail_errno(err, errno, "cannot make a temporary file");
    pid_t reader = 0;
    weir_status status = describe_job(tool, job, err);
    if (status == WEIR_OK) status = start_reader(command, job, &reader, err);
    (void)fclose(job);
    return status == WEIR_OK ? load_from(reader, tool, home, err) : status;
}

static const weir_option options[] = {
    {.name = "flink-home",
     .value = "DIR",
     .set = weir_set_text,
     .offset = offsetof(weir_tool, flink_home),
     .help = "Where Flink 2.2 is installed. Default: $FLINK_HOME."},
    {.name = "jar",
     .value = "FILE",
     .set = weir_set_text,
     .offset = offsetof(weir_tool, jars),
     .help = "The Java job's jar, for state that Kryo or its own serializers wrote. Separate several with colons."},
    WEIR_STORAGE_OPTIONS,
    {0},
};

static int run(char *const *argv) {
    return weir_tool_main(&(weir_tool_spec){options, 2, 2, true, import}, argv);
}

const weir_command weir_state_import_flink_command = {
    .name = "state import-flink",
    .operands = "FLINK_SAVEPOINT SAVEPOINT JOB [options of run]",
    .summary = "Turn a Java Flink job's savepoint into one for a Weir job",
    .details = "States are matched by uid and name, and Kafka offsets by the topic that --input names. SAVEPOINT is a "
               "new directory. What cannot be carried over is listed and refused; with -n, what JOB has no place for "
               "is listed and dropped.",
    .examples = "weir state import-flink savepoint-5c1d7e-0a9b8c7d6e5f imported/ totals.c --input "
                "kafka://localhost:9092/transactions",
    .options = options,
    .run = run,
};
