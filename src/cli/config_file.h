/* config_file.h: a YAML configuration, nested or dotted, as flat keys. */
#ifndef WEIR_CLI_CONFIG_FILE_H
#define WEIR_CLI_CONFIG_FILE_H

#include <weir/error.h>

#include "base/arena.h"

typedef weir_status weir_key_visitor(void *context, const char *key, const char *value, weir_error *err);

/* Keys and values are put in `arena`. A list's items are joined with ';', as in Flink. A failure, the visitor's too,
 * names the file and line. */
weir_status weir_config_file_read(const char *path, weir_arena *arena, weir_key_visitor *visit, void *context,
                                  weir_error *err);

#endif
