#include "formats/json_tree.h"

#include "base/error.h"
#include "formats/format.h"
#include "formats/utf8.h"

typedef struct builder {
    weir_json_tree *tree;
    size_t open[WEIR_JSON_DEPTH_MAX]; /* The nodes around the next one, the outermost first. */
    unsigned depth;
    bool too_deep;
} builder;

static void close_down_to(builder *build, unsigned depth) {
    for (; build->depth > depth; build->depth--) {
        size_t start = build->open[build->depth - 1];
        build->tree->nodes.items[start].span = (uint32_t)(build->tree->nodes.count - start);
    }
}

static bool add_node(void *context, const weir_json_token *token) {
    builder *build = context;
    close_down_to(build, token->depth);
    build->too_deep = token->depth == WEIR_JSON_DEPTH_MAX;
    if (build->too_deep) return false;
    if (token->kind == WEIR_JSON_OBJECT || token->kind == WEIR_JSON_ARRAY)
        build->open[build->depth++] = build->tree->nodes.count;
    weir_string key = token->key != NULL ? (weir_string){token->key, token->key_size} : weir_text("");
    return weir_vector_push(&build->tree->nodes,
                            (weir_json_node){key, {token->text, token->text_size}, token->kind, 1});
}

weir_status weir_json_tree_parse(weir_json_tree *tree, weir_string text, const weir_json_node **root, weir_error *err) {
    if (tree->parser == NULL) tree->parser = weir_json_parser_new();
    if (tree->parser == NULL) return weir_out_of_memory(err);
    tree->nodes.count = 0;
    builder build;
    build.tree = tree;
    build.depth = 0;
    build.too_deep = false;
    weir_json_result result = text.size != 0 && text.data[0] == '{'
                                  ? weir_json_walk(tree->parser, text.data, text.size, add_node, &build)
                                  : WEIR_JSON_INVALID;
    if (result == WEIR_JSON_INVALID)
        return weir_fail(
            err, WEIR_BAD_RECORD,
            "'%s' is not one whole JSON object in UTF-8; each needs a line of its own, as `jq -c` writes them",
            weir_excerpt_of(text).text);
    if (build.too_deep) return weir_fail(err, WEIR_BAD_RECORD, "it is nested more than %d deep", WEIR_JSON_DEPTH_MAX);
    if (result != WEIR_JSON_DONE) return weir_out_of_memory(err);
    close_down_to(&build, 0);
    *root = tree->nodes.items;
    return WEIR_OK;
}

void weir_json_tree_destroy(weir_json_tree *tree) {
    free(tree->nodes.items);
    weir_json_parser_free(tree->parser);
    *tree = (weir_json_tree){0};
}

const weir_json_node *weir_json_member(const weir_json_node *object, const char *name) {
    weir_string wanted = weir_text(name);
    weir_json_each(member, object) {
        if (weir_string_equal(member->key, wanted)) return member;
    }
    return NULL;
}

/* Its place among `names`, or -1. */
static int place_among(const char *names, weir_string name) {
    for (int place = 0;; place++) {
        const char *end = strchrnul(names, ' ');
        if (weir_string_equal(name, (weir_string){names, (size_t)(end - names)})) return place;
        if (*end == '\0') return -1;
        names = end + 1;
    }
}

weir_status weir_json_expect_members(const weir_json_node *node, const char *names, weir_error *err) {
    if (node->kind != WEIR_JSON_OBJECT) return weir_fail(err, WEIR_BAD_RECORD, "expected an object with: %s", names);
    uint64_t seen = 0;
    weir_json_each(member, node) {
        int place = place_among(names, member->key);
        if (place < 0)
            return weir_fail(err, WEIR_BAD_RECORD, "\"%s\" is not one of: %s", weir_excerpt_of(member->key).text,
                             names);
        if ((seen >> place & 1) != 0)
            return weir_fail(err, WEIR_BAD_RECORD, "\"%s\" is given twice", weir_excerpt_of(member->key).text);
        seen |= UINT64_C(1) << place;
    }
    return WEIR_OK;
}
