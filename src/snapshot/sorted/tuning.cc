#include "snapshot/sorted/tuning.hh"

#include <algorithm>
#include <rocksdb/cache.h>
#include <rocksdb/file_system.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/rate_limiter.h>
#include <rocksdb/table.h>
#include <sys/resource.h>
#include <thread>

using namespace rocksdb;

namespace {

struct UnsyncedFile : FSWritableFileOwnerWrapper {
    using FSWritableFileOwnerWrapper::FSWritableFileOwnerWrapper;
    IOStatus Sync(const IOOptions &, IODebugContext *) override {
        return IOStatus::OK();
    }
    IOStatus Fsync(const IOOptions &, IODebugContext *) override {
        return IOStatus::OK();
    }
};

struct UnsyncedDirectory : FSDirectory {
    IOStatus Fsync(const IOOptions &, IODebugContext *) override {
        return IOStatus::OK();
    }
    IOStatus Close(const IOOptions &, IODebugContext *) override {
        return IOStatus::OK();
    }
};

struct UnsyncedFileSystem : FileSystemWrapper {
    using FileSystemWrapper::FileSystemWrapper;
    const char *Name() const override {
        return "UnsyncedFileSystem";
    }
    IOStatus NewWritableFile(const std::string &name, const FileOptions &options, std::unique_ptr<FSWritableFile> *file,
                             IODebugContext *debug) override {
        // Each new column family would write out all options and parse them back, for a reopening that never comes.
        if (name.find("OPTIONS-", name.rfind('/')) != std::string::npos) return IOStatus::NotSupported();
        IOStatus status = target()->NewWritableFile(name, options, file, debug);
        if (status.ok()) *file = std::make_unique<UnsyncedFile>(std::move(*file));
        return status;
    }
    // Ingestion reopens a file only to sync it, and does without.
    IOStatus ReopenWritableFile(const std::string &, const FileOptions &, std::unique_ptr<FSWritableFile> *,
                                IODebugContext *) override {
        return IOStatus::NotSupported();
    }
    IOStatus NewDirectory(const std::string &, const IOOptions &, std::unique_ptr<FSDirectory> *directory,
                          IODebugContext *) override {
        *directory = std::make_unique<UnsyncedDirectory>();
        return IOStatus::OK();
    }
};

// Failures come back as statuses. RocksDB's own log aborts the process if it meets a full disk.
struct NoLog : Logger {
    NoLog() : Logger(HEADER_LEVEL) {
    }
    void Logv(const char *, va_list) override {
    }
    void Logv(InfoLogLevel, const char *, va_list) override {
    }
};

BlockBasedTableOptions table_options(uint64_t cache_bytes) {
    BlockBasedTableOptions table;
    table.format_version = 5;
    table.checksum = kXXH3;
    table.block_restart_interval = 8;
    table.data_block_index_type = BlockBasedTableOptions::kDataBlockBinaryAndHash;
    // Indexes and filters grow with the state, so they live in the cache, in parts. Rows have a cache of their own.
    table.block_cache = NewLRUCache(cache_bytes, 0, false, 0.0);
    table.cache_index_and_filter_blocks = true;
    table.pin_l0_filter_and_index_blocks_in_cache = true;
    table.index_type = BlockBasedTableOptions::kTwoLevelIndexSearch;
    table.enable_index_compression = false;
    table.partition_filters = true;
    table.filter_policy.reset(NewBloomFilterPolicy(10));
    table.optimize_filters_for_memory = true;
    return table;
}

int open_files(uint32_t databases) {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1 << 20) / 2 / databases);
}

} // namespace

std::unique_ptr<Env> weir::scratch_environment() {
    return NewCompositeEnv(std::make_shared<UnsyncedFileSystem>(FileSystem::Default()));
}

Options weir::tuned_options(const weir_rocks_options &wanted, Env *environment) {
    Options options;
    options.env = environment;
    options.create_if_missing = options.error_if_exists = true;
    options.fail_if_options_file_error = false;
    options.info_log = std::make_shared<NoLog>();
    options.max_manifest_file_size = 16 << 20;
    options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
    options.allow_fallocate = false;
    options.max_open_files = open_files(wanted.databases);
    options.table_cache_numshardbits = 0;
    options.max_file_opening_threads = 1;
    options.max_background_flushes = 1;
    options.max_background_compactions = 2;
    environment->IncBackgroundThreadsIfNeeded(
        static_cast<int>(std::min(wanted.databases, std::thread::hardware_concurrency())), Env::LOW);
    options.writable_file_max_buffer_size = 256 << 10;
    if (wanted.write_rate != 0)
        options.rate_limiter.reset(NewGenericRateLimiter(static_cast<int64_t>(wanted.write_rate)));

    options.table_factory.reset(NewBlockBasedTableFactory(table_options(wanted.cache_bytes)));
    options.compression = kLZ4Compression;
    // That these differ also keeps RocksDB from moving level 0's files down as they are. It would do so for two that
    // meet in one key, which importing refuses, and could put two such imported files in the wrong order.
    options.compression_per_level = {kNoCompression, kLZ4Compression};
    options.optimize_filters_for_hits = true; // The last level's filters would be nine tenths of all.
    options.level_compaction_dynamic_level_bytes = true;
    options.level0_file_num_compaction_trigger = 8;
    // Stalls only concern memtables, and RocksDB can crash in announcing one for a family that has just been dropped.
    options.level0_slowdown_writes_trigger = options.level0_stop_writes_trigger = 1 << 20;
    options.soft_pending_compaction_bytes_limit = options.hard_pending_compaction_bytes_limit = 0;
    options.max_bytes_for_level_base = 256 << 20;
    options.write_buffer_size = 64 << 20;
    options.arena_block_size = 4096;
    return options;
}

Options weir::short_lived(Options options) {
    BlockBasedTableOptions table = *options.table_factory->GetOptions<BlockBasedTableOptions>();
    table.index_type = BlockBasedTableOptions::kBinarySearch;
    table.partition_filters = false;
    options.table_factory.reset(NewBlockBasedTableFactory(table));
    options.compression = kNoCompression;
    options.compression_per_level.clear();
    return options;
}
