/* successor.h: a file stands where a known one stood, and does not continue it. Is that an edit, or another file? */
#ifndef WEIR_CONNECTORS_INPUT_SUCCESSOR_H
#define WEIR_CONNECTORS_INPUT_SUCCESSOR_H

#include "connectors/input/probe.h"

/* WEIR_REFUSED for an edit, unless an option says what to do with it. `moved_to` is where the known content is now, or
 * NULL: rotation leaves it under another name, but so does an editor that keeps a backup. */
weir_status weir_judge_successor(const weir_file_input *input, const weir_known_file *file, const char *moved_to,
                                 weir_listed_file *successor, weir_error *err);

#endif
