/* document.h: a server's XML or JSON reply, as a flat list of its elements in the order in which they end. */
#ifndef WEIR_STORAGE_DOCUMENT_H
#define WEIR_STORAGE_DOCUMENT_H

#include <weir/values.h>

#include "base/arena.h"
#include "base/vector.h"

/* One that holds others follows them, with empty text. The items of a JSON array each have the array's name. */
typedef struct weir_element {
    const char *name;
    const char *text;
} weir_element;

/* All-zero is empty. */
typedef struct weir_document {
    WEIR_VECTOR(weir_element) elements;
    weir_arena arena;
} weir_document;

/* Each adds to `document`. False if the text is malformed or there is no memory. */
bool weir_document_read_xml(weir_document *document, weir_bytes text);
bool weir_document_read_json(weir_document *document, weir_bytes text);
bool weir_document_add(weir_document *document, weir_string name, weir_string text);

/* The text of the first element called `name`, or "". */
const char *weir_document_text(const weir_document *document, const char *name);
void weir_document_destroy(weir_document *document); /* Leaves it empty and usable. */

#endif
