#include "state/overflow.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"

weir_status weir_overflow_init(weir_overflow *overflow, const char *path, uint64_t room_bytes, weir_error *err) {
    *overflow = (weir_overflow){.room_pages = (int64_t)(room_bytes / WEIR_OVERFLOW_PAGE), .path = path};
    overflow->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return overflow->fd >= 0 ? WEIR_OK : weir_fail_errno(err, errno, "cannot create %s", path);
}

void weir_overflow_destroy(weir_overflow *overflow) {
    if (overflow->path != NULL && overflow->fd >= 0) close(overflow->fd);
    free(overflow->links.items);
}

static weir_overflow_link *link_of(const weir_overflow *overflow, uint32_t page) {
    return &overflow->links.items[page - 1];
}

static off_t offset_of(uint32_t page) {
    return (off_t)(page - 1) * WEIR_OVERFLOW_PAGE;
}

static uint32_t checksum_of(const void *page) {
    return (uint32_t)weir_hash((weir_bytes){page, WEIR_OVERFLOW_PAGE});
}

void weir_overflow_join(weir_overflow *overflow, weir_overflowed *chain, weir_overflowed more) {
    if (more.first == 0) return;
    *(chain->first == 0 ? &chain->first : &link_of(overflow, chain->last)->next) = more.first;
    chain->last = more.last;
}

static uint32_t take_first(weir_overflow *overflow, weir_overflowed *chain) {
    uint32_t page = chain->first;
    chain->first = link_of(overflow, page)->next;
    link_of(overflow, page)->next = 0;
    return page;
}

static void give_back(weir_overflow *overflow, uint32_t page) {
    weir_overflow_join(overflow, &overflow->unused, (weir_overflowed){page, page});
    if (--overflow->used_pages != 0 || ftruncate(overflow->fd, 0) != 0) return;
    overflow->links.count = 0;
    overflow->unused = (weir_overflowed){0};
}

bool weir_overflow_push(weir_overflow *overflow, weir_overflowed *chain, const void *page) {
    if (overflow->unused.first == 0 &&
        (overflow->links.count == UINT32_MAX || !weir_vector_push(&overflow->links, (weir_overflow_link){0}))) {
        weir_out_of_memory(&overflow->error);
        return false;
    }
    uint32_t number =
        overflow->unused.first != 0 ? take_first(overflow, &overflow->unused) : (uint32_t)overflow->links.count;
    overflow->used_pages++;
    errno = ENOSPC; /* What a short write means. */
    if (pwrite(overflow->fd, page, WEIR_OVERFLOW_PAGE, offset_of(number)) != WEIR_OVERFLOW_PAGE) {
        weir_fail_errno(&overflow->error, errno, "cannot write timers to %s", overflow->path);
        give_back(overflow, number);
        return false;
    }
    link_of(overflow, number)->checksum = checksum_of(page);
    weir_overflow_join(overflow, chain, (weir_overflowed){number, number});
    return true;
}

bool weir_overflow_pop(weir_overflow *overflow, weir_overflowed *chain, void *page) {
    uint32_t number = take_first(overflow, chain);
    errno = EIO;
    bool is_sound = pread(overflow->fd, page, WEIR_OVERFLOW_PAGE, offset_of(number)) == WEIR_OVERFLOW_PAGE &&
                    checksum_of(page) == link_of(overflow, number)->checksum;
    if (!is_sound) weir_fail_errno(&overflow->error, errno, "cannot read timers from %s", overflow->path);
    give_back(overflow, number);
    return is_sound;
}

void weir_overflow_drop(weir_overflow *overflow, weir_overflowed *chain) {
    while (chain->first != 0) give_back(overflow, take_first(overflow, chain));
}
