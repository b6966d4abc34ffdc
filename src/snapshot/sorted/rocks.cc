#include <algorithm>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/experimental.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/statistics.h>
#include <unistd.h>

#include "snapshot/sorted/tuning.hh"

using namespace rocksdb;

namespace {

constexpr size_t GROUP_SIZE = 2;
constexpr int LEVEL0_FILES_MAX = 20;

void append_key(std::string &to, uint32_t group, weir_rocks_bytes key = {}) {
    to.push_back(static_cast<char>(group >> 8));
    to.push_back(static_cast<char>(group));
    to.append(reinterpret_cast<const char *>(key.data), key.size);
}

uint32_t group_of(const Slice &key) {
    return key.size() < GROUP_SIZE ? 0 : static_cast<uint8_t>(key[0]) << 8 | static_cast<uint8_t>(key[1]);
}

Slice slice_of(weir_rocks_bytes bytes) {
    return {reinterpret_cast<const char *>(bytes.data), bytes.size};
}

weir_rocks_bytes bytes_of(const Slice &slice) {
    return {reinterpret_cast<const uint8_t *>(slice.data()), slice.size()};
}

struct ForeignKeys : CompactionFilter {
    uint32_t first = 0, end = 0;
    const char *Name() const override {
        return "ForeignKeys";
    }
    bool Filter(int, const Slice &key, const Slice &, std::string *, bool *) const override {
        return group_of(key) < first || group_of(key) >= end;
    }
};

template <typename Action> weir_status guarded(weir_error *err, Action action) {
    try {
        Status status = action();
        if (status.ok()) return WEIR_OK;
        return weir_fail(err, WEIR_IO, "RocksDB failed in its local directory: %s%s", status.ToString().c_str(),
                         status.IsNoSpace() ? "; make room there, or name another with --local-dir" : "");
    } catch (const std::exception &) {
        return weir_fail(err, WEIR_NO_MEMORY, "out of memory");
    }
}

} // namespace

struct weir_rocks {
    weir_rocks_options wanted{};
    std::string directory;
    std::unique_ptr<Env> environment;
    Options options;
    std::unique_ptr<DB> db;
    uint64_t families = 0;
    std::atomic<uint64_t> written_bytes{0};
    std::atomic<uint64_t> stalled_us{0};
    std::vector<std::unique_ptr<ForeignKeys>> filters; // A dropped family's compaction may still be running.
    std::string key_bytes;
    std::vector<Slice> keys;
    std::vector<PinnableSlice> values;
    std::vector<Status> statuses;
};

struct weir_family {
    weir_rocks *rocks = nullptr;
    ColumnFamilyHandle *handle = nullptr;
    std::string name;
    std::vector<std::string> new_paths; // The last is the writer's.
    bool is_bulk = false;
    std::unique_ptr<SstFileWriter> writer;
    int pushes_left = 0;
    bool hurries_level0 = false;
};

struct weir_rocks_cursor {
    std::string end;
    Slice end_slice;
    std::unique_ptr<Iterator> iterator;
    bool started = false;
};

weir_status weir_rocks_open(const weir_rocks_options *options, weir_rocks **out, weir_error *err) {
    *out = nullptr;
    return guarded(err, [&] {
        auto rocks = std::make_unique<weir_rocks>();
        rocks->wanted = *options;
        rocks->directory = options->directory;
        *out = rocks.release();
        return Status::OK();
    });
}

// With the first family, since state that stays in memory needs none.
static Status open_database(weir_rocks &rocks) {
    if (rocks.db != nullptr) return Status::OK();
    rocks.environment = weir::scratch_environment();
    rocks.options = weir::tuned_options(rocks.wanted, rocks.environment.get());
    rocks.options.statistics = CreateDBStatistics();
    rocks.options.statistics->set_stats_level(StatsLevel::kExceptHistogramOrTimers);
    DB *db = nullptr;
    Status status = DB::Open(rocks.options, rocks.directory, &db);
    rocks.db.reset(db);
    if (!status.ok()) DestroyDB(rocks.directory, rocks.options);
    return status;
}

void weir_rocks_close(weir_rocks *rocks) {
    if (rocks != nullptr) rocks->db.reset();
    delete rocks;
}

weir_disk_stats weir_rocks_measure(weir_rocks *rocks) {
    if (rocks->db == nullptr) return {};
    const Statistics &counts = *rocks->options.statistics;
    weir_disk_stats stats{};
    rocks->db->GetAggregatedIntProperty(DB::Properties::kTotalSstFilesSize, &stats.bytes);
    stats.written_bytes = rocks->written_bytes;
    stats.compacted_bytes = counts.getTickerCount(COMPACT_WRITE_BYTES);
    stats.lookups = counts.getTickerCount(NUMBER_MULTIGET_KEYS_READ) + counts.getTickerCount(NUMBER_KEYS_READ);
    stats.cache_hits = counts.getTickerCount(BLOCK_CACHE_HIT);
    stats.cache_misses = counts.getTickerCount(BLOCK_CACHE_MISS);
    stats.stalled_us = rocks->stalled_us + counts.getTickerCount(STALL_MICROS);
    return stats;
}

weir_status weir_family_new(weir_rocks *rocks, uint32_t first_group, uint32_t end_group, const weir_rocks_file *files,
                            size_t count, weir_family **out, weir_error *err) {
    *out = nullptr;
    return guarded(err, [&] {
        Status status = open_database(*rocks);
        if (!status.ok()) return status;
        auto family = std::make_unique<weir_family>();
        std::string name = "shard-" + std::to_string(++rocks->families);
        family->rocks = rocks;
        family->name = name;
        ForeignKeys *filter = rocks->filters.emplace_back(std::make_unique<ForeignKeys>()).get();
        filter->first = first_group;
        filter->end = end_group;
        ColumnFamilyOptions options(rocks->options);
        options.compaction_filter = filter;
        options.disable_auto_compactions = true;

        // Importing takes away the links that it is given.
        ExportImportFilesMetaData imported{options.comparator->Name(), std::vector<LiveFileMetaData>(count)};
        for (size_t i = 0; i < count && status.ok(); i++) {
            LiveFileMetaData &file = imported.files[i];
            file.db_path = rocks->db->GetName();
            file.name = "/" + name + ".import-" + std::to_string(i);
            file.level = static_cast<int>(files[i].level);
            file.smallest_seqno = files[i].first_sequence;
            file.largest_seqno = files[i].last_sequence;
            status = rocks->environment->LinkFile(files[i].path, file.db_path + file.name);
        }
        if (!status.ok()) return status;
        status = count == 0 ? rocks->db->CreateColumnFamily(options, name, &family->handle)
                            : rocks->db->CreateColumnFamilyWithImport(options, name, {true}, imported, &family->handle);
        if (status.ok()) *out = family.release();
        return status;
    });
}

weir_status weir_family_start(weir_family *family, weir_error *err) {
    return guarded(err, [&] { return family->rocks->db->EnableAutoCompaction({family->handle}); });
}

void weir_family_free(weir_family *family) {
    if (family == nullptr) return;
    family->rocks->values.clear();
    family->rocks->db->DropColumnFamily(family->handle);
    family->rocks->db->DestroyColumnFamilyHandle(family->handle);
    delete family;
}

weir_status weir_family_look_up(weir_family *family, weir_rocks_entry *entries, size_t count, weir_error *err) {
    return guarded(err, [&] {
        weir_rocks &rocks = *family->rocks;
        rocks.key_bytes.clear();
        for (size_t i = 0; i < count; i++) append_key(rocks.key_bytes, entries[i].group, entries[i].key);
        rocks.keys.clear();
        for (size_t i = 0, at = 0; i < count; at += rocks.keys[i++].size())
            rocks.keys.emplace_back(rocks.key_bytes.data() + at, GROUP_SIZE + entries[i].key.size);
        rocks.values.clear();
        rocks.values.resize(count);
        rocks.statuses.assign(count, Status());
        ReadOptions options;
        options.ignore_range_deletions = true;
        options.fill_cache = false;
        rocks.db->MultiGet(options, family->handle, count, rocks.keys.data(), rocks.values.data(),
                           rocks.statuses.data());
        for (size_t i = 0; i < count; i++) {
            if (!rocks.statuses[i].ok() && !rocks.statuses[i].IsNotFound()) return rocks.statuses[i];
            entries[i].value = rocks.statuses[i].ok() ? bytes_of(rocks.values[i]) : weir_rocks_bytes{};
        }
        return Status::OK();
    });
}

// Keys often share a start, such as "customer-", so the eight bytes after that decide most comparisons.
static std::vector<std::pair<uint64_t, const weir_rocks_entry *>> in_order(const weir_rocks_entry *entries,
                                                                           size_t count) {
    size_t shared = SIZE_MAX;
    for (size_t i = 0; i < count; i++)
        shared = std::min(shared, slice_of(entries[0].key).difference_offset(slice_of(entries[i].key)));
    std::vector<std::pair<uint64_t, const weir_rocks_entry *>> order(count);
    for (size_t i = 0; i < count; i++) {
        uint64_t start = 0;
        memcpy(&start, entries[i].key.data + shared, std::min(entries[i].key.size - shared, sizeof start));
        order[i] = {__builtin_bswap64(start), &entries[i]};
    }
    std::sort(order.begin(), order.end(), [](const auto &a, const auto &b) {
        return a.first != b.first ? a.first < b.first : slice_of(a.second->key).compare(slice_of(b.second->key)) < 0;
    });
    return order;
}

static Status start_file(weir_family &family) {
    Options options = family.is_bulk ? family.rocks->options : weir::short_lived(family.rocks->options);
    family.writer = std::make_unique<SstFileWriter>(EnvOptions(options), options, nullptr, false, Env::IO_HIGH);
    std::string name = family.name + ".new-" + std::to_string(family.new_paths.size());
    return family.writer->Open(family.new_paths.emplace_back(family.rocks->directory + "/" + name));
}

weir_status weir_family_write(weir_family *family, const weir_rocks_entry *entries, size_t count, bool is_bulk,
                              weir_error *err) {
    return guarded(err, [&] {
        Status status;
        if (family->writer == nullptr) {
            family->is_bulk = is_bulk || weir_family_bytes(family) == 0;
            status = start_file(*family);
        } else if (family->is_bulk && family->writer->FileSize() >= family->rocks->options.target_file_size_base) {
            status = family->writer->Finish();
            family->rocks->written_bytes += family->writer->FileSize();
            if (status.ok()) status = start_file(*family);
        }
        std::string key;
        for (const auto &[start, entry] : in_order(entries, count)) {
            if (!status.ok()) break;
            key.clear();
            append_key(key, entry->group, entry->key);
            status =
                entry->value.size != 0 ? family->writer->Put(key, slice_of(entry->value)) : family->writer->Delete(key);
        }
        return status;
    });
}

static int files_at(const weir_family &family, int level) {
    std::string files;
    family.rocks->db->GetProperty(family.handle, DB::Properties::kNumFilesAtLevelPrefix + std::to_string(level),
                                  &files);
    return static_cast<int>(std::strtol(files.c_str(), nullptr, 10));
}

static bool is_compacting(const weir_family &family) {
    uint64_t running = 0;
    family.rocks->db->GetIntProperty(DB::Properties::kNumRunningCompactions, &running);
    return running != 0;
}

weir_status weir_family_commit(weir_family *family, weir_error *err) {
    if (family->writer == nullptr) return WEIR_OK;
    weir_status status = guarded(err, [&] {
        Status finished = family->writer->Finish();
        if (!finished.ok()) return finished;
        family->rocks->written_bytes += family->writer->FileSize();
        // A compaction that is not running may be waiting for a thread, or may have failed for good.
        for (int idle_ms = 0; files_at(*family, 0) >= LEVEL0_FILES_MAX && idle_ms < 1000; usleep(1000)) {
            idle_ms += is_compacting(*family) ? 0 : 1;
            family->rocks->stalled_us += 1000;
        }
        IngestExternalFileOptions options;
        options.move_files = true;
        options.write_global_seqno = false;
        return family->rocks->db->IngestExternalFile(family->handle, family->new_paths, options);
    });
    weir_family_abandon(family);
    return status;
}

void weir_family_abandon(weir_family *family) {
    for (const std::string &path : family->new_paths) unlink(path.c_str());
    family->new_paths.clear();
    family->writer.reset();
}

weir_status weir_family_files(weir_family *family, weir_rocks_file_visitor *visit, void *context, weir_error *err) {
    DB &db = *family->rocks->db;
    weir_status visited = WEIR_OK;
    db.DisableFileDeletions();
    weir_status status = guarded(err, [&] {
        ColumnFamilyMetaData tree;
        db.GetColumnFamilyMetaData(family->handle, &tree);
        for (const LevelMetaData &level : tree.levels) {
            for (const SstFileMetaData &file : level.files) {
                std::string path = file.directory + "/" + file.relative_filename;
                weir_rocks_file seen = {path.c_str(),
                                        static_cast<uint32_t>(level.level),
                                        file.smallest_seqno,
                                        file.largest_seqno,
                                        file.file_number,
                                        file.size,
                                        group_of(file.smallestkey),
                                        group_of(file.largestkey)};
                if (visited == WEIR_OK) visited = visit(context, &seen, err);
            }
        }
        return Status::OK();
    });
    db.EnableFileDeletions();
    return status != WEIR_OK ? status : visited;
}

uint64_t weir_family_bytes(weir_family *family) {
    uint64_t bytes = 0;
    family->rocks->db->GetIntProperty(family->handle, DB::Properties::kLiveSstFilesSize, &bytes);
    return bytes;
}

// A manual compaction would block a thread. Each push marks the files above the last level instead, and RocksDB's own
// threads compact them into the level below.
weir_status weir_family_push_down(weir_family *family, bool anew, weir_error *err) {
    return guarded(err, [&] {
        DB &db = *family->rocks->db;
        const Options &options = family->rocks->options;
        if (anew) {
            family->pushes_left = 1;
            for (int level = options.num_levels - 2; level > 0; level--)
                if (files_at(*family, level) != 0) family->pushes_left = options.num_levels - level;
        }
        if ((family->pushes_left == 0 && !family->hurries_level0) || is_compacting(*family)) return Status::OK();
        Status status;
        bool hurries = family->pushes_left != 0 && weir_family_bytes(family) != 0 &&
                       files_at(*family, options.num_levels - 1) == 0;
        if (family->pushes_left != 0) {
            family->pushes_left--;
            status = experimental::SuggestCompactRange(&db, family->handle, nullptr, nullptr);
        }
        // Marking passes over level 0 if no other level has files.
        if (!status.ok() || hurries == family->hurries_level0) return status;
        family->hurries_level0 = hurries;
        int trigger = hurries ? 1 : options.level0_file_num_compaction_trigger;
        return db.SetOptions(family->handle, {{"level0_file_num_compaction_trigger", std::to_string(trigger)}});
    });
}

weir_status weir_rocks_cursor_new(weir_family *family, uint32_t first_group, uint32_t end_group,
                                  weir_rocks_cursor **out, weir_error *err) {
    *out = nullptr;
    return guarded(err, [&] {
        auto cursor = std::make_unique<weir_rocks_cursor>();
        std::string first;
        append_key(first, first_group);
        append_key(cursor->end, end_group);
        cursor->end_slice = cursor->end;
        ReadOptions options;
        options.fill_cache = false;
        options.iterate_upper_bound = &cursor->end_slice;
        cursor->iterator.reset(family->rocks->db->NewIterator(options, family->handle));
        cursor->iterator->Seek(first);
        *out = cursor.release();
        return Status::OK();
    });
}

weir_status weir_rocks_cursor_next(weir_rocks_cursor *cursor, weir_rocks_entry *entry, weir_error *err) {
    return guarded(err, [&] {
        Iterator &at = *cursor->iterator;
        if (cursor->started && at.Valid()) at.Next();
        cursor->started = true;
        *entry = {};
        if (!at.Valid()) return at.status();
        Slice key = at.key();
        entry->group = group_of(key);
        key.remove_prefix(std::min(GROUP_SIZE, key.size()));
        entry->key = bytes_of(key);
        entry->value = bytes_of(at.value());
        return Status::OK();
    });
}

void weir_rocks_cursor_free(weir_rocks_cursor *cursor) {
    delete cursor;
}
