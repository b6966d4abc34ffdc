/* scan.h: matches the files that are there now with those in the ledger. */
#ifndef WEIR_CONNECTORS_INPUT_SCAN_H
#define WEIR_CONNECTORS_INPUT_SCAN_H

#include "connectors/input/probe.h"

/* Follows files that were renamed, compressed or appended to, enters new ones, and gives a turn to each that has
 * something to read. Sets `queue` to those, in order. WEIR_REFUSED if reading on would miss or repeat records; it may
 * then be called again. */
weir_status weir_scan(weir_file_input *input, weir_known_files *queue, weir_error *err);

#endif
