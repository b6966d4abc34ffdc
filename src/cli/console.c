#include "cli/console.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "control/figures.h"
#include "storage/backends.h"

static const char wipe_line[] = "\r\033[K";

/* All are set before any thread starts. */
static bool has_progress;
static bool has_times;
static bool is_json;

int weir_exit_status(weir_status status) {
    switch (status) {
    case WEIR_OK: return WEIR_EXIT_OK;
    case WEIR_IO:
    case WEIR_NO_MEMORY: return WEIR_EXIT_FAILED;
    case WEIR_USAGE: return WEIR_EXIT_USAGE;
    default: return WEIR_EXIT_NEEDS_PERSON;
    }
}

static void write_json(const char *message, weir_time now) {
    const char *level = weir_starts_with(message, "error: ")     ? "error"
                        : weir_starts_with(message, "warning: ") ? "warning"
                                                                 : NULL;
    weir_buf line = {0};
    weir_buf_printf(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":", weir_time_text(now).text,
                    level != NULL ? level : "info");
    weir_json_text(level != NULL ? message + strlen(level) + strlen(": ") : message, &line);
    weir_buf_printf(&line, "}\n");
    if (!line.failed) fwrite(line.data, 1, line.size, stderr);
    weir_buf_destroy(&line);
}

static void write_message(WEIR_UNUSED void *context, const char *message) {
    /* Messages quote input, whose control characters must not reach a terminal. */
    char plain[sizeof(((weir_error *)NULL)->message)];
    snprintf(plain, sizeof plain, "%s", message);
    for (char *c = plain; *c != '\0'; c++)
        if (((unsigned char)*c < ' ' && *c != '\n' && *c != '\t') || *c == '\x7F') *c = '?';
    weir_clock clock = weir_system_clock();
    if (is_json)
        write_json(plain, weir_clock_now(&clock));
    else if (has_times)
        fprintf(stderr, "%s %s\n", weir_time_text(weir_clock_now(&clock)).text, plain);
    else
        fprintf(stderr, "%sweir: %s\n", has_progress ? wipe_line : "", plain);
}

weir_logger weir_console_logger(void) {
    return (weir_logger){.write = write_message};
}

void weir_console_say(const char *format, ...) {
    weir_error text;
    va_list arguments;
    va_start(arguments, format);
    weir_fail_v(&text, WEIR_OK, format, arguments);
    va_end(arguments);
    write_message(NULL, text.message);
}

int weir_console_fail(const weir_error *err) {
    weir_console_say("error: %s", err->message);
    return weir_exit_status(err->status);
}

int weir_console_finish(weir_status status, weir_error *err) {
    if (status == WEIR_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = weir_fail(err, WEIR_IO, "cannot write to standard output: %s", strerror(errno));
    return status == WEIR_OK ? WEIR_EXIT_OK : weir_console_fail(err);
}

void weir_console_expect_progress(void) {
    has_progress = true;
}

void weir_console_progress(const char *text) {
    if (!has_progress) return;
    /* A line that wraps could not be wiped. */
    struct winsize window;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    fprintf(stderr, "%s%.*s", wipe_line, width - 1, text);
}

void weir_console_add_times(void) {
    has_times = true;
}

void weir_console_use_json(void) {
    is_json = true;
}
