#include "state/list.h"

#include "state/queue.h"

enum { FIRST_ROOM_MAX = 128 };

/* Where the next element lies. In the root, `page` is the header's `end_page`, which the tail gets once it is full. */
typedef struct __attribute__((may_alias)) walk {
    uint32_t page;
    uint32_t offset;
} walk;

/* Elements are counted from the first that the part ever dropped, so places survive a drop. */
typedef struct __attribute__((may_alias)) list_cursor {
    uint64_t position; /* Of the element after the cursor's run. */
    uint64_t end;
    uint64_t dropped_seen;
    walk walk;
} list_cursor;

_Static_assert(sizeof(list_cursor) <= sizeof((weir_cursor){0}.opaque), "a cursor must hold a place in a list");

static inline weir_list_header *header_of(const weir_part *part) {
    return (weir_list_header *)weir_root(part).blob->data;
}

static inline bool open_page(weir_part *part, uint32_t number, weir_page *page, weir_reader *elements) {
    size_t start = 0;
    if (number == header_of(part)->end_page) {
        *page = weir_root(part);
        start = weir_list_header_size(&part->form);
    } else if (!weir_page_open(part, number, page)) {
        return false;
    }
    *elements = (weir_reader){page->blob->data + start, page->blob->size - start, false};
    return true;
}

/* The elements from `at` to the end of their page, of which there must be some. */
static inline bool open_walk(weir_part *part, walk *at, weir_reader *elements) {
    for (weir_page page; open_page(part, at->page, &page, elements); *at = (walk){at->page + 1, 0}) {
        weir_take(elements, at->offset);
        if (elements->left != 0) return true;
        if (weir_page_is_root(part, page)) return weir_part_damaged(part);
        weir_page_let_go(part, page);
    }
    return false;
}

static bool step(weir_part *part, walk *at, weir_item *item) {
    weir_reader elements;
    if (!open_walk(part, at, &elements)) return false;
    size_t left = elements.left;
    weir_bytes cell = weir_list_take_cell(&part->form, &elements);
    if (elements.failed) return weir_part_damaged(part);
    *item = weir_cell_item(&part->form, cell);
    at->offset += (uint32_t)(left - elements.left);
    return true;
}

/* Lists of small elements would otherwise move for nearly each one that is added. */
static inline bool make_room(weir_part *part, weir_page root, size_t size) {
    enum { SPARE = 24 };
    return size <= root.blob->capacity ||
           (weir_page_edit(part, root) && weir_page_grow(part, root, WEIR_MAX(size + SPARE, part->first_room)));
}

static bool start_list(weir_part *part, weir_time stamp) {
    weir_list_header header = {.head = stamp, .highest = stamp};
    return weir_page_assign(part, weir_root(part),
                            (weir_bytes){(uint8_t *)&header, weir_list_header_size(&part->form)}) &&
           weir_queue_stamp(part, stamp);
}

static bool seal_tail(weir_part *part) {
    weir_page root = weir_root(part), page;
    size_t start = weir_list_header_size(&part->form);
    if (!weir_page_edit(part, root) || !weir_page_pin(part, header_of(part)->end_page, &page) ||
        !weir_page_assign(part, page, (weir_bytes){root.blob->data + start, root.blob->size - start}))
        return false;
    header_of(part)->end_page++;
    root.blob->size = (uint32_t)start;
    return true;
}

static inline void note_stamp(weir_list_header *header, weir_time stamp) {
    if (stamp >= header->highest)
        header->highest = stamp;
    else
        header->disorder = WEIR_MAX(header->disorder, (uint64_t)header->highest - (uint64_t)stamp);
}

bool weir_list_append(weir_part *part, weir_bytes value, weir_time stamp) {
    const weir_form *form = &part->form;
    weir_page root = weir_root(part);
    uint8_t prefix[WEIR_VARINT_MAX];
    size_t cell = value.size + form->stamp_size;
    size_t prefix_size = form->value_size != 0 ? 0 : (size_t)(weir_store_varint(prefix, cell) - prefix);
    if (root.blob->size == 0 &&
        (!make_room(part, root, weir_list_header_size(form) + prefix_size + cell) || !start_list(part, stamp)))
        return false;
    if (WEIR_UNLIKELY(root.blob->size + prefix_size + cell > WEIR_PAGE_SIZE) &&
        root.blob->size > weir_list_header_size(form) && !seal_tail(part))
        return false;

    size_t end = root.blob->size;
    size_t size = end + prefix_size + cell;
    if (!make_room(part, root, size) || !weir_page_resize(part, root, size)) return false;
    weir_copy_value(root.blob->data + end, (weir_bytes){prefix, prefix_size});
    weir_cell_fill(form, root.blob->data + end + prefix_size, value, stamp);
    header_of(part)->count++;
    if (form->stamp_size != 0) note_stamp(header_of(part), stamp);
    part->edits++;
    return true;
}

/* Skips the leading elements that are expired, or among the first `*live` that are not. Returns how many. */
static inline uint64_t skip_front(weir_part *part, weir_reader *elements, weir_time cutoff, uint64_t *live) {
    const weir_form *form = &part->form;
    uint64_t skipped = 0;
    if (form->stamp_size == 0 && form->value_size != 0) {
        bool all = *live >= elements->left || *live * form->value_size > elements->left;
        skipped = all ? elements->left / form->value_size : *live;
        weir_take(elements, skipped * form->value_size);
        *live -= skipped;
        return skipped;
    }
    for (; elements->left != 0; skipped++) {
        weir_reader rest = *elements;
        weir_bytes cell = weir_list_take_cell(form, &rest);
        if (rest.failed) break;
        if (weir_cell_item(form, cell).stamp > cutoff) {
            if (*live == 0) break;
            --*live;
        }
        *elements = rest;
    }
    return skipped;
}

static inline bool drop_front(weir_part *part, weir_time cutoff, uint64_t live, size_t *budget) {
    for (weir_page root = weir_root(part), page; *budget > 0; --*budget) {
        weir_reader rest;
        if (!open_page(part, header_of(part)->first_page, &page, &rest)) return false;
        size_t start = page.blob->size - rest.left;
        uint64_t skipped = skip_front(part, &rest, cutoff, &live);
        weir_reader first = rest;
        weir_time head = part->ttl != 0 && rest.left != 0
                             ? weir_cell_item(&part->form, weir_list_take_cell(&part->form, &first)).stamp
                             : WEIR_TIME_MIN + 1;
        if (skipped == 0 && (part->ttl == 0 || head == header_of(part)->head)) return true;
        if (!weir_page_edit(part, root)) return false;
        part->dropped += skipped;
        part->edits++;
        weir_list_header *header = header_of(part);
        header->count -= skipped;
        if (header->count == 0) return weir_page_drop(part, root);
        if (part->ttl != 0) header->head = head;
        if (rest.left != 0) {
            if (!weir_page_edit(part, page)) return false;
            memmove(page.blob->data + start, rest.next, rest.left);
            weir_page_truncate(part, page, start + rest.left);
            return true;
        }
        if (weir_page_is_root(part, page)) return weir_part_damaged(part);
        if (!weir_page_drop(part, page)) return false;
        header->first_page++;
    }
    return true;
}

weir_time weir_list_oldest(const weir_part *part) {
    return header_of(part)->head;
}

bool weir_list_expire(weir_part *part, weir_time cutoff, size_t *budget, weir_time *oldest) {
    uint64_t dropped = part->dropped;
    if (header_of(part)->head <= cutoff && !drop_front(part, cutoff, 0, budget)) return false;
    part->expired += part->dropped - dropped;
    if (weir_part_present(part)) *oldest = header_of(part)->head;
    return true;
}

static inline bool drop_expired(weir_part *part) {
    size_t budget = SIZE_MAX;
    weir_time oldest;
    return part->ttl == 0 || !weir_part_present(part) ||
           weir_list_expire(part, weir_part_cutoff(part), &budget, &oldest);
}

bool weir_list_clear(weir_part *part) {
    const weir_list_header *header = header_of(part);
    weir_page page;
    for (uint32_t number = header->first_page; number != header->end_page; number++)
        if (!weir_page_open(part, number, &page) || !weir_page_drop(part, page)) return false;
    part->dropped += header->count;
    part->edits++;
    return weir_page_drop(part, weir_root(part));
}

/* Stamps up to this one are not shown. */
static inline weir_time hidden_up_to(const weir_part *part) {
    return part->return_expired ? WEIR_TIME_MIN : weir_part_cutoff(part);
}

/* Whether no element from one with this stamp on can be hidden. */
static inline bool clears_disorder(const weir_part *part, weir_time stamp, weir_time hidden) {
    return hidden == WEIR_TIME_MIN ||
           (stamp > hidden && (uint64_t)stamp - (uint64_t)hidden > header_of(part)->disorder);
}

bool weir_list_count(weir_part *part, uint64_t *count) {
    *count = 0;
    if (!part->return_expired && !drop_expired(part)) return false;
    if (!weir_part_present(part)) return true;
    const weir_list_header *header = header_of(part);
    *count = header->count;
    if (part->ttl == 0) return true;
    weir_time hidden = hidden_up_to(part);
    weir_item item = {.stamp = header->head};
    walk at = {header->first_page, 0};
    for (uint64_t left = header->count; left > 0 && !clears_disorder(part, item.stamp, hidden); left--) {
        if (!step(part, &at, &item)) return false;
        *count -= item.stamp <= hidden;
    }
    return true;
}

static bool renew_all(weir_part *part) {
    weir_time cutoff = weir_part_cutoff(part), now = weir_part_stamp(part);
    if (!weir_page_edit(part, weir_root(part))) return false;
    weir_list_header *header = header_of(part);
    header->highest = WEIR_TIME_MIN;
    header->disorder = 0;
    for (uint32_t number = header->first_page; number != header->end_page + 1; number++) {
        weir_page page;
        weir_reader elements;
        if (!open_page(part, number, &page, &elements) || !weir_page_edit(part, page)) return false;
        while (elements.left != 0) {
            weir_item item = weir_cell_item(&part->form, weir_list_take_cell(&part->form, &elements));
            if (item.stamp > cutoff) item.stamp = WEIR_MAX(item.stamp, now);
            memcpy((uint8_t *)item.value.data + item.value.size, &item.stamp, sizeof item.stamp);
            note_stamp(header, item.stamp);
        }
    }
    return true;
}

static bool begin_reading(weir_part *part, weir_cursor *cursor, list_cursor *place) {
    cursor->edits = &part->edits;
    if (!part->return_expired && !drop_expired(part)) return false;
    if (!weir_part_present(part)) return true;
    if (part->refresh_on_read && !renew_all(part)) return false;
    const weir_list_header *header = header_of(part);
    *place = (list_cursor){part->dropped, part->dropped + header->count, part->dropped, {header->first_page, 0}};
    return true;
}

/* As in Flink, expired elements that were shown go once all have expired, or when the others were renewed. */
static void end_reading(weir_part *part) {
    if (!part->return_expired || !weir_part_present(part)) return;
    if (part->refresh_on_read || header_of(part)->highest <= weir_part_cutoff(part)) drop_expired(part);
}

/* After the loop's body has changed the list. */
static bool find_place(weir_part *part, weir_cursor *cursor, list_cursor *place) {
    if (cursor->next != cursor->end) {
        place->position -= (size_t)(cursor->end - cursor->next) / cursor->stride;
        place->walk.offset -= (uint32_t)(cursor->end - cursor->next);
        cursor->next = cursor->end;
        cursor->is_last_run = false;
    }
    if (place->dropped_seen == part->dropped) return true;
    place->dropped_seen = part->dropped;
    place->position = WEIR_MAX(place->position, part->dropped);
    if (place->position >= place->end) return true;
    place->walk = (walk){header_of(part)->first_page, 0};
    weir_item item;
    for (uint64_t passed = part->dropped; passed < place->position; passed++)
        if (!step(part, &place->walk, &item)) return false;
    return true;
}

/* Hands the rest of a page to the inline loop, less the element that it reads now. */
static inline bool open_run(weir_part *part, weir_cursor *cursor, list_cursor *place, void *value) {
    weir_reader elements;
    if (!open_walk(part, &place->walk, &elements)) return false;
    uint32_t stride = part->form.value_size + part->form.stamp_size;
    uint64_t count = place->end - place->position;
    if (count * stride > elements.left) count = elements.left / stride;
    if (count == 0) return weir_part_damaged(part);
    place->position += count;
    place->walk.offset += (uint32_t)(count * stride);
    cursor->stride = stride;
    cursor->is_last_run = place->position == place->end && !part->return_expired;
    cursor->next = elements.next + stride;
    cursor->end = elements.next + count * stride;
    cursor->edits_seen = part->edits;
    return weir_part_decode(part, (weir_bytes){elements.next, part->form.value_size}, value);
}

static inline bool advance(weir_part *part, weir_cursor *cursor, list_cursor *place, void *value) {
    if (cursor->edits == NULL ? !begin_reading(part, cursor, place) : !find_place(part, cursor, place)) return false;
    if (place->position < place->end) {
        weir_time hidden = hidden_up_to(part);
        if (part->plain && (part->ttl == 0 || clears_disorder(part, header_of(part)->head, hidden)))
            return open_run(part, cursor, place, value);
        for (weir_item item = {0}; place->position < place->end;) {
            if (!step(part, &place->walk, &item)) return false;
            place->position++;
            if (item.stamp > hidden) return weir_part_decode(part, item.value, value);
        }
    }
    end_reading(part);
    return false;
}

bool weir_list_next(weir_part *part, weir_cursor *cursor, void *value) {
    return advance(part, cursor, (list_cursor *)cursor->opaque, value);
}

weir_status weir_list_read(weir_part *part, weir_item_visitor *visit, void *context, weir_error *err) {
    weir_status status = WEIR_OK;
    walk at = {header_of(part)->first_page, 0};
    for (uint64_t left = header_of(part)->count; status == WEIR_OK && left > 0; left--) {
        weir_item item;
        status = step(part, &at, &item) ? visit(context, &item, err) : weir_states_status(part->states, false, err);
    }
    return status;
}

bool weir_list_may_hide(const weir_part *part) {
    return !clears_disorder(part, header_of(part)->head, weir_part_cutoff(part));
}

void weir_state_append(weir_context *ctx, const weir_state *state, size_t count, const void *items) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_LIST | WEIR_USE_WRITE);
    if (part == NULL) return;
    weir_time stamp = weir_part_stamp(part);
    weir_bytes value;
    for (size_t i = 0; i < count; i++)
        if (!weir_part_encode(part, (const uint8_t *)items + i * state->type->size, &value) ||
            !weir_list_append(part, value, stamp))
            return;
}

void weir_state_replace(weir_context *ctx, const weir_state *state, size_t count, const void *items) {
    weir_clear(ctx, state);
    weir_state_append(ctx, state, count, items);
}

size_t weir_list_size(weir_context *ctx, const weir_state *state) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_LIST);
    uint64_t count;
    return part != NULL && weir_list_count(part, &count) ? count : 0;
}

void weir_list_keep_last(weir_context *ctx, const weir_state *state, size_t count) {
    weir_part *part = weir_part_of(ctx, state, WEIR_USE_LIST | WEIR_USE_WRITE);
    uint64_t visible;
    size_t budget = SIZE_MAX;
    if (part == NULL) return;
    size_t longest = weir_list_header_size(&part->form) +
                     (WEIR_MIN(count, (size_t)FIRST_ROOM_MAX) + 1) * (part->form.value_size + part->form.stamp_size);
    part->first_room = part->form.value_size != 0 && longest <= FIRST_ROOM_MAX ? longest : 0;
    if (!weir_list_count(part, &visible) || visible <= count) return;
    /* The new first element may be older than the one that the key is queued for. */
    if (drop_front(part, hidden_up_to(part), visible - count, &budget) && part->ttl != 0 && weir_part_present(part))
        weir_queue_stamp(part, header_of(part)->head);
}
