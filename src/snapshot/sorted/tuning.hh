// tuning.hh: the options that Weir gives RocksDB.
#ifndef WEIR_SNAPSHOT_SORTED_TUNING_HH
#define WEIR_SNAPSHOT_SORTED_TUNING_HH

#include <rocksdb/env.h>
#include <rocksdb/options.h>

extern "C" {
#include "snapshot/sorted/rocks.h"
}

namespace weir {

// The default environment, with syncs that do nothing.
std::unique_ptr<rocksdb::Env> scratch_environment();
rocksdb::Options tuned_options(const weir_rocks_options &wanted, rocksdb::Env *environment);
// For level 0, whose files every lookup consults and compaction soon replaces. They are few, and no larger than the row
// cache, so their indexes and filters can be whole, which is faster.
rocksdb::Options short_lived(rocksdb::Options options);

} // namespace weir

#endif
