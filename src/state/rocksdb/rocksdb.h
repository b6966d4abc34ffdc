/* rocksdb.h: the backend that keeps rows in RocksDB, with the store's tables as a write-back cache. */
#ifndef WEIR_STATE_ROCKSDB_ROCKSDB_H
#define WEIR_STATE_ROCKSDB_ROCKSDB_H

#include "state/store.h"

/* Sets the store's backend. */
weir_status weir_rocksdb_open(weir_store *store, weir_error *err);

#endif
