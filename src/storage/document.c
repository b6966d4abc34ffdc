#include "storage/document.h"

#include <expat.h>
#include <limits.h>

#include "base/bytes.h"

typedef struct xml_reading {
    weir_document *document;
    weir_buf text;
    bool failed;
} xml_reading;

bool weir_document_add(weir_document *document, weir_string name, weir_string text) {
    weir_element element = {weir_arena_text(&document->arena, name), weir_arena_text(&document->arena, text)};
    return element.name != NULL && element.text != NULL && weir_vector_push(&document->elements, element);
}

static void on_start(void *context, WEIR_UNUSED const char *name, WEIR_UNUSED const char **attributes) {
    ((xml_reading *)context)->text.size = 0;
}

static void on_text(void *context, const char *text, int size) {
    weir_buf_append(&((xml_reading *)context)->text, text, (size_t)size);
}

static void on_end(void *context, const char *name) {
    xml_reading *reading = context;
    weir_string text = reading->text.size != 0 ? weir_bytes_string(weir_buf_bytes(&reading->text)) : weir_text("");
    reading->failed |= reading->text.failed || !weir_document_add(reading->document, weir_text(name), text);
    reading->text.size = 0;
}

bool weir_document_read_xml(weir_document *document, weir_bytes text) {
    XML_Parser parser = text.size <= INT_MAX ? XML_ParserCreate(NULL) : NULL;
    if (parser == NULL) return false;
    xml_reading reading = {.document = document};
    XML_SetUserData(parser, &reading);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    /* S3 keeps a slow reply alive with spaces, even before the XML declaration. */
    weir_string trimmed = weir_string_trim(weir_bytes_string(text));
    bool parsed = XML_Parse(parser, trimmed.data, (int)trimmed.size, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(parser);
    weir_buf_destroy(&reading.text);
    return parsed && !reading.failed;
}

const char *weir_document_text(const weir_document *document, const char *name) {
    for (size_t i = 0; i < document->elements.count; i++)
        if (strcmp(document->elements.items[i].name, name) == 0) return document->elements.items[i].text;
    return "";
}

void weir_document_destroy(weir_document *document) {
    free(document->elements.items);
    weir_arena_destroy(&document->arena);
    *document = (weir_document){0};
}
