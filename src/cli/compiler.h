/* compiler.h: turns a job's source into a shared library, with the system's C compiler. */
#ifndef WEIR_CLI_COMPILER_H
#define WEIR_CLI_COMPILER_H

#include "base/arena.h"
#include "base/vector.h"
#include "control/directory.h"

typedef WEIR_VECTOR(const char *) weir_words;

typedef struct weir_compiler {
    const char *source;
    weir_path include_directory; /* Of this Weir. */
    weir_words command;          /* All but the output. */
    uint64_t identity;           /* Changes with the compiler, its arguments and the build of Weir. */
    weir_arena arena;
} weir_compiler;

/* $CC names the compiler, and $WEIR_CFLAGS adds arguments. Destroy `compiler` either way. */
weir_status weir_compiler_init(weir_compiler *compiler, const char *source, weir_error *err);
void weir_compiler_destroy(weir_compiler *compiler);

/* The compiler's messages go to standard error as they are. Unless `rule_file` is NULL, it gets a Makefile rule that
 * names every file that was read. WEIR_USAGE if the job does not compile. */
weir_status weir_compiler_run(weir_compiler *compiler, const char *output, const char *rule_file, weir_error *err);

/* Runs `command`, which ends with NULL, with its output on standard error. `what` names it in messages. */
weir_status weir_run_tool(const char **command, const char *what, bool *succeeded, weir_error *err);

#endif
