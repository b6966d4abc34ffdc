/* copies.h: whether a file that is new by name really holds new records. */
#ifndef WEIR_CONNECTORS_INPUT_COPIES_H
#define WEIR_CONNECTORS_INPUT_COPIES_H

#include "connectors/input/probe.h"

/* `probe` has just opened `file`, of which nothing was read. Marks `file` as a twin or to be skipped, or gives it the
 * place that was reached in a file that had gone. WEIR_REFUSED if it repeats the records of another. */
weir_status weir_check_for_copy(weir_file_input *input, weir_known_file *file, const weir_probe *probe,
                                weir_error *err);

#endif
