/* simulator [SEEDS [FIRST]]: each seed is a job's whole history of crashes, storage faults, stops and rescaling, after
 * which its committed output has to equal a plain model's, and its storage has to hold no stray file. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "ledger.h"
#include "machine.h"
#include "snapshot/directory.h"

enum { DEFAULT_SEEDS = 300, STORMY_LIVES = 12 };

typedef struct inventory {
    weir_name_set needed;
    size_t needed_found;
    size_t others;
} inventory;

static weir_status count_file(void *context, const weir_file_info *file, WEIR_UNUSED weir_error *err) {
    inventory *files = context;
    ++*(weir_name_set_find(&files->needed, file->name) != WEIR_NO_NAME ? &files->needed_found : &files->others);
    return WEIR_OK;
}

static weir_status check_storage(weir_storage *disk, weir_error *err) {
    weir_directory directory = {.storage = disk};
    weir_snapshot *latest = NULL;
    inventory files = {0};
    weir_status status = weir_directory_read(&directory, err);
    if (status == WEIR_OK) status = weir_directory_head(&directory, (weir_settings){0}, &latest, err);
    if (status == WEIR_OK && (latest == NULL || !weir_manifest_files(latest->manifest, &files.needed)))
        status = weir_fail(err, WEIR_REFUSED, "no checkpoint is left");
    if (status == WEIR_OK) status = disk->ops->list(disk, "", count_file, &files, err);
    if (status == WEIR_OK && (files.needed_found != files.needed.names.count || files.others != 2))
        status =
            weir_fail(err, WEIR_REFUSED,
                      "storage has %zu of %zu data files, and %zu others rather than a manifest and a start record",
                      files.needed_found, files.needed.names.count, files.others);
    weir_name_set_destroy(&files.needed);
    weir_snapshot_free(latest);
    weir_directory_destroy(&directory);
    return status;
}

static weir_status simulate(uint64_t number, uint64_t *checkpoints, weir_error *err) {
    uint64_t seed = weir_mix(number);
    weir_storage *disk;
    ledger_reset(weir_mix(seed));
    weir_status status = weir_memory_storage_new(&disk, err);
    life last = {0};
    for (int lives = 0; status == WEIR_OK && !last.finished; lives++) {
        status = live(disk, &seed, lives >= STORMY_LIVES, &last, err);
        *checkpoints += last.checkpoints;
    }
    const char *fault = status != WEIR_OK ? NULL
                        : last.keys != 0  ? "state is left after the last timer"
                                          : ledger_audit();
    if (fault != NULL) status = weir_fail(err, WEIR_REFUSED, "%s", fault);
    if (status == WEIR_OK) status = check_storage(disk, err);
    weir_storage_free(disk);
    return status;
}

int main(int argc, char **argv) {
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : DEFAULT_SEEDS,
             first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    uint64_t failed = 0, checkpoints = 0;
    for (uint64_t number = first; number < first + count; number++) {
        weir_error err;
        if (simulate(number, &checkpoints, &err) == WEIR_OK) continue;
        printf("seed %" PRIu64 ": %s\n", number, err.message);
        failed++;
    }
    printf("%" PRIu64 " checkpoints were taken\n%" PRIu64 " passed, %" PRIu64 " failed\n", checkpoints, count - failed,
           failed);
    return failed != 0;
}
