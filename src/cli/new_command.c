#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/job_file.h"
#include "cli/sketch.h"
#include "control/directory.h"
#include "storage/disk.h"

typedef struct new_options {
    const char *from;
    const char *key;
    const char *sum;
    weir_format_options format;
} new_options;

#define TEXT(field) .set = weir_set_text, .offset = offsetof(new_options, field)
#define AS_IN_RUN(option, values, field) \
    { .name = (option), .value = (values), TEXT(format.field), .help = "As for `weir run`." }

static const weir_option options[] = {
    {.name = "from", .value = "FILE", TEXT(from), .help = "A CSV file with the columns that the job is to read."},
    {.name = "key", .value = "HEADER", TEXT(key), .help = "The column to keep state by. Default: a guess."},
    {.name = "sum", .value = "HEADER", TEXT(sum), .help = "The column to add up. Default: a guess."},
    AS_IN_RUN("delimiter", "CHARACTER", delimiter),
    AS_IN_RUN("decimal-mark", "point|comma", decimal_mark),
    AS_IN_RUN("date-order", "dmy|mdy", date_order),
    AS_IN_RUN("epoch-unit", "s|ms|us|ns", epoch_unit),
    AS_IN_RUN("encoding", "NAME", encoding),
    {0},
};

static const weir_column plain_columns[] = {
    {.header = "user_id", .values = 1},
    {.header = "amount", .values = 1, .numbers = 1, .kinds = 1U << WEIR_KIND_DECIMAL},
};

static weir_status create(const char *path, const weir_buf *text, weir_error *err) {
    int fd;
    if (text->failed) return weir_out_of_memory(err);
    if (weir_disk_create(path, &fd, err) != WEIR_OK) return err->status;
    weir_status status = weir_disk_write(fd, weir_buf_bytes(text), path, err);
    close(fd);
    if (status != WEIR_OK) unlink(path);
    return status;
}

static weir_status write_files(const weir_sketch *sketch, const char *stem, weir_error *err) {
    weir_path job_path = weir_path_of("%s.c", stem), test_path = weir_path_of("%s_test.c", stem);
    weir_buf job = {0}, test = {0};
    weir_sketch_write_job(sketch, basename(stem), &job);
    weir_sketch_write_test(sketch, basename(stem), &test);
    weir_status status = create(job_path.text, &job, err);
    if (status == WEIR_OK && (status = create(test_path.text, &test, err)) != WEIR_OK) unlink(job_path.text);
    if (status == WEIR_EXISTS) weir_fail(err, status, "%s; give another name, as in `weir new other.c`", err->message);
    weir_buf_destroy(&job);
    weir_buf_destroy(&test);
    return status;
}

static void show_next_steps(const weir_sketch *sketch, const new_options *chosen, const char *stem) {
    weir_buf reading = {0};
    weir_buf_printf(&reading, "--input '%s'", chosen->from != NULL ? chosen->from : "FILE.csv");
    for (const weir_option *option = options; option->help != NULL; option++) {
        const char *value = *(const char *const *)((const char *)chosen + option->offset);
        if (option->offset >= offsetof(new_options, format) && value != NULL)
            weir_buf_printf(&reading, " --%s '%s'", option->name, value);
    }
    weir_console_say("wrote a job that counts%s%s%s for each '%s' (--key and --sum choose others), and its test:\n"
                     "  weir run %s.c %s\n  weir test %s_test.c",
                     sketch->summed != NULL ? " rows and sums '" : " rows",
                     sketch->summed != NULL ? sketch->summed->column->header : "", sketch->summed != NULL ? "'" : "",
                     sketch->key->column->header, stem, reading.failed ? "" : (char *)reading.data, stem);
    weir_buf_destroy(&reading);
}

static weir_status write_job(const new_options *chosen, const char *path, weir_survey *survey, weir_error *err) {
    weir_path stem = weir_path_of("%.*s", (int)strlen(path) - (weir_has_suffix(path, ".c") ? 2 : 0), path);
    const char *name = basename(stem.text);
    if (*name == '\0' || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")] != '\0')
        return weir_fail(err, WEIR_USAGE,
                         "name the job with letters, digits, _ and -, and give a CSV file after --from");
    const weir_column *columns = plain_columns;
    size_t count = WEIR_LENGTH(plain_columns);
    if (chosen->from != NULL) {
        if (weir_survey_file(chosen->from, &chosen->format, survey, err) != WEIR_OK) return err->status;
        columns = survey->columns.items;
        count = survey->columns.count;
    }
    weir_sketch sketch;
    if (weir_sketch_plan(columns, count, chosen->key, chosen->sum, &sketch, err) != WEIR_OK) return err->status;
    if (write_files(&sketch, stem.text, err) != WEIR_OK) return err->status;
    if (sketch.field_count < count)
        weir_console_say("the job reads %zu of the %zu columns, the most that a record holds", sketch.field_count,
                         count);
    if (sketch.summed != NULL && sketch.summed->column->numbers < sketch.summed->column->values)
        weir_console_say(
            "not all of '%s' is numbers; the job stops at such a row and names it, unless it has --rejects",
            sketch.summed->column->header);
    show_next_steps(&sketch, chosen, stem.text);
    return WEIR_OK;
}

static int run_new(char *const *argv) {
    new_options chosen = {0};
    weir_operands operands;
    weir_survey survey = {0};
    weir_error err;
    weir_status status = weir_options_parse(options, &chosen, argv, 0, 1, &operands, &err);
    if (status == WEIR_OK) status = write_job(&chosen, operands.count > 0 ? operands.items[0] : "job.c", &survey, &err);
    weir_survey_destroy(&survey);
    return weir_console_finish(status, &err);
}

const weir_command weir_new_command = {
    .name = "new",
    .operands = "[JOB.c]",
    .summary = "Write a first job for a CSV file's columns, with a test",
    .details = "The job keeps a count and a total for each key. Its types are guessed from the file's first 8 MB. The "
               "default name is job.c, and no file is replaced.",
    .examples = "weir new --from orders.csv\nweir new spend.c --from orders.csv --key Customer --sum Price",
    .options = options,
    .run = run_new,
};
