/* heap.h: the backend that keeps every row in memory. */
#ifndef WEIR_STATE_HEAP_HEAP_H
#define WEIR_STATE_HEAP_HEAP_H

#include "state/store.h"

/* Sets the store's backend. */
weir_status weir_heap_open(weir_store *store, weir_error *err);

#endif
