/* remote.h: the commands that talk to a running job. */
#ifndef WEIR_CLI_REMOTE_H
#define WEIR_CLI_REMOTE_H

#include "cli/commands.h"
#include "control/client.h"

/* The row for a struct of options with an `address`. */
#define WEIR_ADDRESS_OPTION(type) \
    { \
        .name = "jobmanager", .letter = 'm', .value = "HOST:PORT", .set = weir_set_text, \
        .offset = offsetof(type, address), \
        .help = "Reach the job where it listens with --listen, and send $WEIR_TOKEN if that is set." \
    }

extern const weir_command weir_list_command, weir_savepoint_command, weir_checkpoint_command, weir_stop_command,
    weir_cancel_command;

#endif
