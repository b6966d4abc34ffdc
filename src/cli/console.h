/* console.h: messages and the progress line on standard error, and exit statuses. Any thread may call it. */
#ifndef WEIR_CLI_CONSOLE_H
#define WEIR_CLI_CONSOLE_H

#include <weir/error.h>

#include "base/log.h"

enum { WEIR_EXIT_OK, WEIR_EXIT_FAILED, WEIR_EXIT_USAGE, WEIR_EXIT_NEEDS_PERSON };

int weir_exit_status(weir_status status);

void weir_console_say(const char *format, ...) WEIR_PRINTF(1, 2);
weir_logger weir_console_logger(void);
/* Prints the error, and returns its exit status. */
int weir_console_fail(const weir_error *err);
/* The end of a command: prints the error if there was one, checks that standard output arrived, and returns the exit
 * status. */
int weir_console_finish(weir_status status, weir_error *err);

/* From now on each message first wipes the progress line, also one that another process left. */
void weir_console_expect_progress(void);
/* Replaces the progress line; "" wipes it. */
void weir_console_progress(const char *text);
/* From now on messages start with the time, for a log file. */
void weir_console_add_times(void);
/* From now on each message is a line of JSON. */
void weir_console_use_json(void);

#endif
