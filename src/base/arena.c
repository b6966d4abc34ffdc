#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

enum { FIRST_BLOCK_SIZE = 4096, KEPT_BLOCK_LIMIT = 4 << 20 };

typedef struct weir_arena_block {
    struct weir_arena_block *older;
    size_t size;
    uint8_t data[];
} block;

static void free_blocks(block *newest) {
    while (newest != NULL) {
        block *older = newest->older;
        free(newest);
        newest = older;
    }
}

void weir_arena_destroy(weir_arena *arena) {
    free_blocks(arena->blocks);
    *arena = (weir_arena){0};
}

void weir_arena_reset(weir_arena *arena) {
    block *newest = arena->blocks;
    if (newest == NULL || newest->size > KEPT_BLOCK_LIMIT) {
        weir_arena_destroy(arena);
        return;
    }
    free_blocks(newest->older);
    newest->older = NULL;
    *arena = (weir_arena){newest->data, newest->size, newest->data, newest};
}

void *weir_arena_grow(weir_arena *arena, size_t size) {
    if (size > SIZE_MAX / 4) return NULL;
    size = (size + 7) & ~(size_t)7;
    size_t doubled = arena->blocks == NULL ? FIRST_BLOCK_SIZE : WEIR_MIN(arena->blocks->size * 2, KEPT_BLOCK_LIMIT);
    size_t block_size = WEIR_MAX(doubled, size);
    block *fresh = malloc(sizeof *fresh + block_size);
    if (fresh == NULL) return NULL;
    *fresh = (block){arena->blocks, block_size};
    *arena = (weir_arena){fresh->data + size, block_size - size, NULL, fresh};
    return fresh->data;
}

void *weir_arena_zeroed(weir_arena *arena, size_t count, size_t size) {
    size_t total;
    void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : weir_arena_alloc(arena, total);
    return memory != NULL ? memset(memory, 0, total) : NULL;
}

void *weir_arena_copy(weir_arena *arena, const void *data, size_t size) {
    void *memory = weir_arena_alloc(arena, size);
    return memory != NULL && size != 0 ? memcpy(memory, data, size) : memory;
}

char *weir_arena_text(weir_arena *arena, weir_string string) {
    char *text = weir_arena_alloc(arena, string.size + 1);
    if (text == NULL) return NULL;
    if (string.size != 0) memcpy(text, string.data, string.size);
    text[string.size] = '\0';
    return text;
}

char *weir_arena_printf_v(weir_arena *arena, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char small[256];
    int length = vsnprintf(small, sizeof small, format, arguments);
    char *text = length < 0 ? NULL : weir_arena_alloc(arena, (size_t)length + 1);
    if (text != NULL && (size_t)length < sizeof small) memcpy(text, small, (size_t)length + 1);
    if (text != NULL && (size_t)length >= sizeof small) vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text;
}

char *weir_arena_printf(weir_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = weir_arena_printf_v(arena, format, arguments);
    va_end(arguments);
    return text;
}

bool weir_arena_own(weir_arena *arena, const char **text) {
    if (*text == NULL) return true;
    *text = weir_arena_text(arena, weir_text(*text));
    return *text != NULL;
}
