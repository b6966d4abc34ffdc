#include "state/map.h"

#include "state/tree.h"

/* It keeps the last key, so that it can find its place again after any change. */
typedef struct __attribute__((may_alias)) map_cursor {
    weir_packed_key last;
    weir_page leaf; /* Of `last`, if it was read and the tree's edits are those seen. */
    uint32_t index;
    bool bounded;
    bool inclusive;
    bool backward;
} map_cursor;

_Static_assert(sizeof(map_cursor) <= sizeof((weir_cursor){0}.opaque), "a cursor must hold a place in a map");

static bool encode_key_slowly(weir_part *part, const void *key, weir_bytes *out) {
    weir_buf *bytes = &part->states->key_bytes;
    bytes->size = 0;
    weir_key_encode(part->form.info->key_type, key, bytes);
    *out = weir_buf_bytes(bytes);
    return !bytes->failed || weir_states_out_of_memory(part->states);
}

/* Valid until the next is encoded. */
static inline bool encode_key(weir_part *part, const void *key, weir_bytes *out) {
    if (part->form.info->key_type->kind != WEIR_KIND_STRING) return encode_key_slowly(part, key, out);
    *out = weir_string_bytes(*(const weir_string *)key);
    return true;
}

static bool copy_key(weir_part *part, weir_bytes *key) {
    key->data = weir_arena_copy(part->states->call->scratch, key->data, key->size);
    return key->data != NULL || weir_states_out_of_memory(part->states);
}

/* Reads an entry as its TTL asks. False if it is not shown, or the call has failed. */
static inline bool read_entry(weir_part *part, weir_spot spot, void *value) {
    weir_item item = weir_spot_item(part, spot);
    if (WEIR_UNLIKELY(item.stamp <= weir_part_cutoff(part))) {
        bool visible = part->return_expired && weir_part_decode(part, item.value, value);
        part->expired++;
        return weir_tree_remove(part, item.key) && visible;
    }
    if (!weir_part_decode(part, item.value, value)) return false;
    if (!part->refresh_on_read || weir_part_stamp(part) <= item.stamp) return true;
    return weir_node_set_stamp(part, spot.page, spot.index, weir_part_stamp(part));
}

void weir_state_put(weir_context *ctx, const weir_state *state, const void *value, const void *key) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_TREE | WEIR_USE_WRITE);
    weir_item item;
    if (part == NULL || !encode_key(part, key, &item.key) || !weir_part_encode(part, value, &item.value)) return;
    if (WEIR_UNLIKELY(item.key.size > WEIR_KEY_SIZE_MAX)) {
        weir_reject(ctx, "a key of %zu bytes for map '%s' is over the limit of %d; use a digest of it as the key",
                    item.key.size, state->name, WEIR_KEY_SIZE_MAX);
        return;
    }
    item.stamp = weir_part_stamp(part);
    weir_tree_put(part, &item);
}

bool weir_state_find(weir_context *ctx, const weir_state *state, void *value_or_null, const void *key) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_TREE);
    weir_bytes bytes;
    weir_spot spot;
    return part != NULL && encode_key(part, key, &bytes) && weir_tree_find(part, bytes, &spot) &&
           spot.page.row != NULL && read_entry(part, spot, value_or_null);
}

void weir_state_remove(weir_context *ctx, const weir_state *state, const void *key) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_TREE | WEIR_USE_WRITE);
    weir_bytes bytes;
    if (part != NULL && encode_key(part, key, &bytes)) weir_tree_remove(part, bytes);
}

bool weir_map_count(weir_part *part, uint64_t *count) {
    size_t budget = SIZE_MAX;
    weir_time oldest;
    if (part->ttl != 0 && !part->return_expired && weir_part_present(part) &&
        !weir_tree_expire(part, weir_part_cutoff(part), &budget, &oldest))
        return false;
    *count = weir_part_present(part) ? weir_node_of(weir_root(part))->total : 0;
    return true;
}

size_t weir_map_size(weir_context *ctx, const weir_state *state) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_TREE);
    uint64_t count;
    return part != NULL && weir_map_count(part, &count) ? count : 0;
}

static bool remember_key(weir_part *part, map_cursor *place, weir_bytes key) {
    if (key.size > WEIR_SHORT_KEY_MAX && !copy_key(part, &key)) return false;
    place->last = weir_key_pack(key);
    place->bounded = true;
    return true;
}

weir_cursor weir_state_seek(weir_context *ctx, const weir_state *state, bool backward, const void *key_or_null) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_TREE);
    map_cursor place = {.inclusive = true, .backward = backward};
    weir_bytes bytes;
    if (part != NULL && key_or_null != NULL && encode_key(part, key_or_null, &bytes)) remember_key(part, &place, bytes);
    weir_cursor cursor = {0};
    memcpy(cursor.opaque, &place, sizeof place);
    return cursor;
}

static bool move_on(weir_part *part, weir_cursor *cursor, map_cursor *place, weir_spot *spot) {
    *spot = (weir_spot){place->leaf, place->index + (place->backward ? -1U : 1U)};
    bool unchanged = place->leaf.row != NULL && cursor->edits_seen == part->edits;
    if (!unchanged || spot->index >= weir_node_of(spot->page)->count) {
        if (unchanged && weir_page_is_root(part, spot->page)) return false;
        weir_bound bound = {weir_key_bytes(&place->last), place->backward, place->inclusive, !place->bounded};
        if (!weir_tree_seek(part, &bound, spot) || spot->page.row == NULL) return false;
        if (unchanged && spot->page.row != place->leaf.row) weir_page_let_go(part, place->leaf);
    }
    cursor->edits_seen = part->edits;
    place->leaf = spot->page;
    place->index = spot->index;
    place->inclusive = false;
    return remember_key(part, place, weir_node_key(weir_node_of(spot->page), spot->index));
}

static bool decode_key(weir_part *part, const weir_packed_key *packed, void *key) {
    const weir_type *type = part->form.info->key_type;
    weir_bytes bytes = weir_key_bytes(packed);
    if (weir_is_wide_integer(type) && bytes.size == sizeof(int64_t)) {
        *(int64_t *)key = weir_integer_of_key(packed->low);
        return true;
    }
    if (!weir_key_is_long(packed) && type->kind >= WEIR_KIND_STRING && !copy_key(part, &bytes)) return false;
    return weir_key_decode(type, bytes, part->states->call->scratch, key) || weir_part_damaged(part);
}

bool weir_map_next(weir_part *part, weir_cursor *cursor, void *key, void *value) {
    map_cursor *place = (map_cursor *)cursor->opaque;
    bool found = false;
    for (weir_spot spot; !found && move_on(part, cursor, place, &spot);) found = read_entry(part, spot, value);
    return found && (key == NULL || decode_key(part, &place->last, key));
}
