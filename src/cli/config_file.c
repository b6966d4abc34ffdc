#include "cli/config_file.h"

#include <errno.h>
#include <weir/buffer.h>
#include <yaml.h>

#include "base/error.h"
#include "base/vector.h"

/* Aliases can nest a mapping in itself, or repeat it without end, so the limits are on what is visited. */
enum { DEPTH_MAX = 32, NODES_MAX = 20000, BYTES_MAX = 1 << 20 };

typedef struct walk {
    yaml_document_t *document;
    weir_arena *arena;
    weir_key_visitor *visit;
    void *context;
    WEIR_VECTOR(const char *) seen;
    size_t nodes;
    size_t line;
} walk;

static const char *scalar_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static weir_status count_node(walk *w, int depth, weir_error *err) {
    if (depth <= DEPTH_MAX && ++w->nodes <= NODES_MAX) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "the limits are %d keys and values, and %d levels", NODES_MAX, DEPTH_MAX);
}

static weir_status visit_value(walk *w, const char *key, const yaml_node_t *node, weir_error *err) {
    for (size_t i = 0; i < w->seen.count; i++)
        if (strcmp(w->seen.items[i], key) == 0) return weir_fail(err, WEIR_USAGE, "%s is set twice; keep one", key);
    weir_buf joined = {0};
    if (node->type == YAML_SCALAR_NODE) {
        weir_buf_printf(&joined, "%s", scalar_of(node));
    } else {
        for (yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++) {
            const char *text = scalar_of(yaml_document_get_node(w->document, *item));
            weir_buf_printf(&joined, "%s%s", joined.size > 0 ? ";" : "", text != NULL ? text : "");
        }
    }
    const char *value =
        joined.failed ? NULL : weir_arena_text(w->arena, (weir_string){(char *)joined.data, joined.size});
    weir_buf_destroy(&joined);
    if (value == NULL || !weir_vector_push(&w->seen, key)) return weir_out_of_memory(err);
    return w->visit(w->context, key, value, err);
}

static weir_status visit_mapping(walk *w, const char *prefix, const yaml_node_t *node, int depth, weir_error *err) {
    if (node->type != YAML_MAPPING_NODE) return weir_fail(err, WEIR_USAGE, "expected lines of the form 'key: value'");
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = yaml_document_get_node(w->document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(w->document, pair->value);
        w->line = name->start_mark.line;
        if (count_node(w, depth, err) != WEIR_OK) return err->status;
        if (scalar_of(name) == NULL) return weir_fail(err, WEIR_USAGE, "a key must be plain text");
        const char *key = weir_arena_printf(w->arena, "%s%s%s", prefix, depth > 0 ? "." : "", scalar_of(name));
        if (key == NULL) return weir_out_of_memory(err);
        weir_status status = value->type == YAML_MAPPING_NODE ? visit_mapping(w, key, value, depth + 1, err)
                                                              : visit_value(w, key, value, err);
        if (status != WEIR_OK) return status;
    }
    return WEIR_OK;
}

static weir_status visit_documents(walk *w, yaml_parser_t *parser, weir_error *err) {
    weir_status status = WEIR_OK;
    for (bool more = true; more && status == WEIR_OK;) {
        yaml_document_t document;
        if (!yaml_parser_load(parser, &document)) {
            w->line = parser->problem_mark.line;
            return weir_fail(err, WEIR_USAGE, "not YAML: %s", parser->problem != NULL ? parser->problem : "too large");
        }
        w->document = &document;
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        more = root != NULL;
        bool is_empty = !more || (scalar_of(root) != NULL && *scalar_of(root) == '\0');
        if (!is_empty) status = visit_mapping(w, "", root, 0, err);
        yaml_document_delete(&document);
        w->document = NULL;
    }
    return status;
}

/* libyaml's time grows with the square of the nesting, so that is checked before a document is loaded. */
static weir_status check_nesting(walk *w, yaml_parser_t *parser, weir_error *err) {
    yaml_event_t event;
    for (int depth = 0; yaml_parser_parse(parser, &event) && event.type != YAML_NO_EVENT;) {
        depth += event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        w->line = event.start_mark.line;
        yaml_event_delete(&event);
        if (count_node(w, depth, err) != WEIR_OK) return err->status;
    }
    return WEIR_OK;
}

static weir_status parse(walk *w, const weir_buf *text, weir_status (*pass)(walk *, yaml_parser_t *, weir_error *),
                         weir_error *err) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) return weir_out_of_memory(err);
    yaml_parser_set_input_string(&parser, text->data, text->size);
    w->nodes = 0;
    weir_status status = pass(w, &parser, err);
    yaml_parser_delete(&parser);
    return status;
}

/* It may be a pipe, which keeps secrets off the disk. */
static weir_status read_text(const char *path, weir_buf *text, weir_error *err) {
    if (weir_buf_reserve(text, BYTES_MAX + 1) == NULL) return weir_out_of_memory(err);
    FILE *file = fopen(path, "re");
    if (file != NULL) text->size = fread(text->data, 1, BYTES_MAX + 1, file);
    const char *problem = file == NULL || ferror(file) ? strerror(errno)
                          : text->size > BYTES_MAX     ? "it is over 1 MB"
                                                       : NULL;
    if (file != NULL) fclose(file);
    return problem == NULL ? WEIR_OK
                           : weir_fail(err, WEIR_USAGE, "cannot read the configuration '%s': %s", path, problem);
}

weir_status weir_config_file_read(const char *path, weir_arena *arena, weir_key_visitor *visit, void *context,
                                  weir_error *err) {
    weir_buf text = {0};
    walk w = {.arena = arena, .visit = visit, .context = context};
    weir_status status = read_text(path, &text, err);
    if (status == WEIR_OK &&
        (parse(&w, &text, check_nesting, err) != WEIR_OK || parse(&w, &text, visit_documents, err) != WEIR_OK))
        status = weir_error_prefix(err, "%s:%zu", path, w.line + 1);
    free(w.seen.items);
    weir_buf_destroy(&text);
    return status;
}
