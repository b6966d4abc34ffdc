/* Reads back what weir_type_print writes. */
#include "base/error.h"
#include "base/vector.h"
#include "record/type.h"

typedef struct parser {
    const char *next;
    weir_arena *arena;
    bool out_of_memory;
} parser;

static bool take(parser *text, char mark) {
    text->next += strspn(text->next, " ");
    if (*text->next != mark) return false;
    text->next += mark != '\0';
    return true;
}

static const void *allocated(parser *text, const void *memory) {
    text->out_of_memory |= memory == NULL;
    return memory;
}

static const char *take_name(parser *text) {
    text->next += strspn(text->next, " ");
    weir_string name = {text->next, strcspn(text->next, "{}(),: ")};
    text->next += name.size;
    return name.size != 0 ? allocated(text, weir_arena_text(text->arena, name)) : NULL;
}

static const weir_type *take_type(parser *text, unsigned depth, bool may_be_optional);

static const weir_type *take_record(parser *text, const char *name, unsigned depth) {
    WEIR_VECTOR(weir_field) fields = {0};
    bool sound;
    do {
        weir_field field = {.name = take_name(text)};
        field.type = field.name != NULL && take(text, ':') ? take_type(text, depth + 1, true) : NULL;
        sound = field.type != NULL && allocated(text, weir_vector_push(&fields, field) ? text : NULL) != NULL;
    } while (sound && take(text, ','));
    weir_field *kept = NULL;
    if (sound && take(text, '}')) {
        kept = weir_arena_copy(text->arena, fields.items, fields.count * sizeof *kept);
        allocated(text, kept);
    }
    free(fields.items);
    return kept != NULL ? allocated(text, weir_type_compose(name, kept, fields.count, text->arena)) : NULL;
}

static const weir_type *take_type(parser *text, unsigned depth, bool may_be_optional) {
    const char *name = take_name(text);
    if (name == NULL) return NULL;
    if (take(text, '{')) return depth <= WEIR_TYPE_DEPTH_MAX ? take_record(text, name, depth) : NULL;
    if (may_be_optional && strcmp(name, "optional") == 0 && take(text, '(')) {
        const weir_type *inner = take_type(text, depth, false);
        return inner != NULL && take(text, ')') ? allocated(text, weir_type_optional_of(inner, text->arena)) : NULL;
    }
    for (unsigned kind = WEIR_KIND_BOOL; weir_scalar_type(kind) != NULL; kind++)
        if (strcmp(name, weir_scalar_type(kind)->name) == 0) return weir_scalar_type(kind);
    return NULL;
}

weir_status weir_type_parse(const char *text, weir_arena *arena, const weir_type **out, weir_error *err) {
    parser state = {text, arena, false};
    *out = take_type(&state, 0, true);
    if (*out != NULL && take(&state, '\0')) return WEIR_OK;
    if (state.out_of_memory) return weir_out_of_memory(err);
    return weir_fail(err, WEIR_BAD_RECORD,
                     "'%.200s' is not a type, such as int64, optional(string) or order{id: string, price: decimal}",
                     text);
}
