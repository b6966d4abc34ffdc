/* error.h: code branches on the status; people read the message, which names place, cause and remedy. */
#ifndef WEIR_ERROR_H
#define WEIR_ERROR_H

#include <weir/common.h>

typedef enum weir_status {
    WEIR_OK,
    WEIR_IO,         /* The outside world failed; a retry may help. */
    WEIR_NO_MEMORY,  /* An allocation failed. */
    WEIR_NOT_FOUND,  /* A named thing is absent. */
    WEIR_EXISTS,     /* A thing that had to be new is there already. */
    WEIR_USAGE,      /* Wrong options, or a wrong job graph. */
    WEIR_BAD_RECORD, /* One record cannot be processed. It may go to the rejects. */
    WEIR_REFUSED,    /* Going on could lose or repeat data, so a person has to decide. */
    WEIR_CORRUPT,    /* Stored data is damaged. */
} weir_status;

typedef struct weir_error {
    weir_status status;
    char message[4096];
} weir_error;

/* Fills `err` and returns `status`. The arguments may point into `err->message`. */
WEIR_API weir_status weir_fail(weir_error *err, weir_status status, const char *format, ...) WEIR_PRINTF(3, 4);

#endif
