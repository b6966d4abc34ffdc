/* queue.h: the order in which files are read. */
#ifndef WEIR_CONNECTORS_INPUT_QUEUE_H
#define WEIR_CONNECTORS_INPUT_QUEUE_H

#include "base/name_set.h"
#include "connectors/input/ledger.h"

/* A file that has come to need a turn, and the name by which it was known or found. */
typedef struct weir_newcomer {
    weir_known_file *file;
    const char *sorts_as;
} weir_newcomer;

typedef WEIR_VECTOR(weir_newcomer) weir_newcomers;

/* Gives the newcomers turns after those that wait already, by name. All that waits of a base in `rotated` is ordered
 * anew, from the oldest generation to the file that has the name now. Fills the empty `queue`. False if there is no
 * memory. */
bool weir_line_up(const weir_ledger *ledger, weir_newcomers *newcomers, const weir_name_set *rotated,
                  weir_known_files *queue);

#endif
