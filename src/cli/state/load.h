/* load.h: `weir state load`, for a command that makes the lines itself. */
#ifndef WEIR_CLI_STATE_LOAD_H
#define WEIR_CLI_STATE_LOAD_H

#include "cli/state/tool.h"

/* Builds the savepoint that is the tool's second operand from the lines of `input`, a path or "-". */
weir_status weir_state_load(weir_tool *tool, const char *input, const char *input_name, weir_error *err);

#endif
