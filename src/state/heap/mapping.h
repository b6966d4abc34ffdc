/* mapping.h: zeroed memory straight from the system, which takes room only once it is touched. */
#ifndef WEIR_STATE_HEAP_MAPPING_H
#define WEIR_STATE_HEAP_MAPPING_H

#include <stddef.h>

enum { WEIR_HUGE_PAGE = 2 << 20 };

/* Past its first `small` bytes it asks for huge pages, which make random access much faster but cost a small job its
 * quick start. Aligned to a huge page if it is as large as one. NULL if there is no memory. */
void *weir_map_memory(size_t size, size_t small);
void weir_unmap_memory(void *memory, size_t size); /* Accepts NULL. */
/* Gives the whole pages of a part of a mapping back. They read as zero afterwards. */
void weir_discard_memory(void *memory, size_t size);

#endif
