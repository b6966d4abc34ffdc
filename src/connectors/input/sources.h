/* sources.h: the two sources of text. Each fills in its hooks and state. */
#ifndef WEIR_CONNECTORS_INPUT_SOURCES_H
#define WEIR_CONNECTORS_INPUT_SOURCES_H

#include <weir/connector.h>

/* Files, directories, globs and objects, and standard input if it is a file. */
void weir_read_files(weir_source *source);
/* Pipes, terminals and whatever else can be read only once. */
void weir_read_stream(weir_source *source);

#endif
