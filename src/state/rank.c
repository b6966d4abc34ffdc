#include "state/rank.h"

enum { BIN_BITS_MAX = 10, FEW = 16 };

static void insertion_sort(weir_appointment *to, const weir_appointment *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        weir_appointment item = from[i];
        weir_rank rank = weir_rank_of(&item);
        size_t at = i;
        for (; at > 0 && weir_rank_of(&to[at - 1]) > rank; at--) to[at] = to[at - 1];
        to[at] = item;
    }
}

/* Hashes spread the ranks of one time evenly, so dealing into as many bins as there are items nearly sorts them. */
void weir_rank_sort(weir_appointment *items, size_t count, weir_appointment *spare) {
    if (count <= FEW) {
        insertion_sort(items, items, count);
        return;
    }
    weir_rank lowest = ~(weir_rank)0, highest = 0;
    for (size_t i = 0; i < count; i++) {
        weir_rank rank = weir_rank_of(&items[i]);
        lowest = WEIR_MIN(lowest, rank);
        highest = WEIR_MAX(highest, rank);
    }
    if (lowest == highest) return;
    unsigned bits = WEIR_MIN(weir_rank_top_bit(count) + 2, (unsigned)BIN_BITS_MAX);
    unsigned width = weir_rank_top_bit(highest - lowest) + 1;
    unsigned shift = width > bits ? width - bits : 0;
    size_t bins = (size_t)((highest - lowest) >> shift) + 1;

    uint32_t starts[(1 << BIN_BITS_MAX) + 1];
    memset(starts, 0, (bins + 1) * sizeof starts[0]);
    for (size_t i = 0; i < count; i++) starts[(size_t)((weir_rank_of(&items[i]) - lowest) >> shift) + 1]++;
    uint32_t fullest = 0;
    for (size_t bin = 1; bin <= bins; bin++) {
        fullest = WEIR_MAX(fullest, starts[bin]);
        starts[bin] += starts[bin - 1];
    }
    for (size_t i = 0; i < count; i++)
        spare[starts[(size_t)((weir_rank_of(&items[i]) - lowest) >> shift)]++] = items[i];
    for (size_t bin = 0, start = 0; fullest > FEW && bin < bins; start = starts[bin++])
        if (starts[bin] - start > FEW) weir_rank_sort(spare + start, starts[bin] - start, items + start);
    insertion_sort(items, spare, count);
}

bool weir_rank_push(weir_appointments *heap, const weir_appointment *appointment) {
    if (!weir_vector_reserve(heap, 1)) return false;
    weir_rank rank = weir_rank_of(appointment);
    size_t at = heap->count++;
    for (; at > 0 && weir_rank_of(&heap->items[(at - 1) / 2]) > rank; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = *appointment;
    return true;
}

void weir_rank_pop(weir_appointments *heap) {
    weir_appointment *items = heap->items, last = items[--heap->count];
    weir_rank rank = weir_rank_of(&last);
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = at * 2 + 1) {
        child += child + 1 < heap->count && weir_rank_of(&items[child + 1]) < weir_rank_of(&items[child]);
        if (rank <= weir_rank_of(&items[child])) break;
        items[at] = items[child];
    }
    items[at] = last;
}
