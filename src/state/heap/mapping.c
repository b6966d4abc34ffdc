#include "state/heap/mapping.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t gap_to(const void *address, size_t alignment) {
    return -(uintptr_t)address & (alignment - 1);
}

void *weir_map_memory(size_t size, size_t small) {
    size_t slack = size >= WEIR_HUGE_PAGE ? WEIR_HUGE_PAGE : 0;
    uint8_t *start =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return NULL;
    if (slack == 0) return start;
    size_t before = gap_to(start, WEIR_HUGE_PAGE);
    if (before != 0) munmap(start, before);
    start += before;
    munmap(start + size, slack - before);
    if (small < size) madvise(start + small, size - small, MADV_HUGEPAGE);
    return start;
}

void weir_unmap_memory(void *memory, size_t size) {
    if (memory != NULL) munmap(memory, size);
}

void weir_discard_memory(void *memory, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before = gap_to(memory, page);
    if (size >= before + page) madvise((uint8_t *)memory + before, (size - before) / page * page, MADV_DONTNEED);
}
