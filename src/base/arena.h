/* arena.h: many allocations that never move and end together. All-zero is an empty arena. Not thread-safe. */
#ifndef WEIR_BASE_ARENA_H
#define WEIR_BASE_ARENA_H

#include <stdarg.h>
#include <weir/values.h>

/* How far ahead of a run of writes its memory is asked for. */
enum { WEIR_PREFETCH_DISTANCE = 1024 };

typedef struct weir_arena {
    uint8_t *next;
    size_t left;
    uint8_t *untouched;              /* What `next` was after the last reset. */
    struct weir_arena_block *blocks; /* The newest first. */
} weir_arena;

void weir_arena_destroy(weir_arena *arena);
/* Ends all allocations. Keeps one block as large as all were, up to a few megabytes, so steady use allocates nothing.
 */
void weir_arena_reset(weir_arena *arena);
void *weir_arena_grow(weir_arena *arena, size_t size);

/* A reset that costs next to nothing if nothing was allocated since the last. */
static inline void weir_arena_rewind(weir_arena *arena) {
    if (arena->next == arena->untouched) return;
    if (arena->untouched == NULL) { /* It has grown. */
        weir_arena_reset(arena);
        return;
    }
    arena->left += (size_t)(arena->next - arena->untouched);
    arena->next = arena->untouched;
}

/* Aligned to 8 bytes and not cleared. NULL if there is no memory. */
static inline void *weir_arena_alloc(weir_arena *arena, size_t size) {
    if (WEIR_UNLIKELY(size >= arena->left)) return weir_arena_grow(arena, size);
    size = (size + 7) & ~(size_t)7;
    uint8_t *memory = arena->next;
    __builtin_prefetch(memory + WEIR_PREFETCH_DISTANCE, 1);
    arena->next += size;
    arena->left -= size;
    return memory;
}

/* For a struct that was just filled in, field by field. memcpy's wider loads would wait for those stores to finish. */
static inline void *weir_arena_copy_words(weir_arena *arena, const void *data, size_t size) {
    enum { WORD = 8, FEW_WORDS = 16 };
    uint8_t *memory = (uint8_t *)weir_arena_alloc(arena, size);
    if (WEIR_UNLIKELY(memory == NULL)) return NULL;
    if (size % WORD != 0 || size > (size_t)FEW_WORDS * WORD) return memcpy(memory, data, size);
    for (size_t at = 0; at < size; at += WORD) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)data + at, WORD);
        __asm__("" : "+r"(word)); /* Or the compiler calls memcpy after all. */
        memcpy(memory + at, &word, WORD);
    }
    return memory;
}

/* Each gives NULL if there is no memory. */
void *weir_arena_zeroed(weir_arena *arena, size_t count, size_t size);
void *weir_arena_copy(weir_arena *arena, const void *data, size_t size);
char *weir_arena_text(weir_arena *arena, weir_string string); /* NUL-terminated. */
char *weir_arena_printf(weir_arena *arena, const char *format, ...) WEIR_PRINTF(2, 3);
char *weir_arena_printf_v(weir_arena *arena, const char *format, va_list arguments) WEIR_PRINTF(2, 0);

/* Points `*text`, unless it is NULL, at a copy. False if there is no memory. */
bool weir_arena_own(weir_arena *arena, const char **text);

#endif
