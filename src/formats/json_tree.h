/* json_tree.h: one JSON object, to look into in any order. Numbers stay text, so no digit is lost. */
#ifndef WEIR_FORMATS_JSON_TREE_H
#define WEIR_FORMATS_JSON_TREE_H

#include <weir/buffer.h>
#include <weir/error.h>

#include "base/vector.h"
#include "formats/json_tokens.h"

/* What a node holds follows it in memory. */
typedef struct weir_json_node {
    weir_string key;  /* Empty in an array. */
    weir_string text; /* Of a string or a word. */
    weir_json_kind kind;
    uint32_t span; /* The number of nodes that it is made of, itself included. */
} weir_json_node;

/* All-zero is ready. */
typedef struct weir_json_tree {
    WEIR_VECTOR(weir_json_node) nodes;
    weir_json_parser *parser;
} weir_json_tree;

enum { WEIR_JSON_PADDING = 64 };

/* `text` has WEIR_JSON_PADDING readable bytes after it. The nodes are valid until the next call. Fails with
 * WEIR_BAD_RECORD. */
weir_status weir_json_tree_parse(weir_json_tree *tree, weir_string text, const weir_json_node **root, weir_error *err);
void weir_json_tree_destroy(weir_json_tree *tree);

#define weir_json_each(child, parent) \
    for (const weir_json_node *child = (parent) + 1; (child) < (parent) + (parent)->span; (child) += (child)->span)

/* NULL if `object` has no such member. */
const weir_json_node *weir_json_member(const weir_json_node *object, const char *name);
/* Fails with WEIR_BAD_RECORD unless `node` is an object whose members are distinct and among `names`: "a b c". */
weir_status weir_json_expect_members(const weir_json_node *node, const char *names, weir_error *err);

static inline bool weir_json_is_null(const weir_json_node *node) {
    return node->kind == WEIR_JSON_WORD && weir_string_is(node->text, "null");
}

#endif
