#include "state/heap/shipment.h"

#include <stdatomic.h>

#include "base/error.h"
#include "snapshot/blocks.h"
#include "state/heap/capture.h"

enum { IN_FLIGHT_MAX = 4 << 20 };

/* Past the atomics, all is the executor's until `finished` or `failed` is set. */
struct weir_shipment {
    weir_executor executor;
    bool finishing;
    weir_work finish;
    weir_work dispose;
    atomic_size_t in_flight;
    atomic_bool cancelled;
    atomic_bool failed;
    atomic_bool finished;
    weir_error error;
    char name[WEIR_FILE_NAME_SIZE];
    weir_block_writer writer;
    weir_shipped shipped;
};

typedef struct parcel {
    weir_work work;
    weir_shipment *shipment;
    size_t table;
    uint32_t group;
    weir_block *block;
} parcel;

#define SHIPMENT_OF(work, member) ((weir_shipment *)((char *)(work)-offsetof(weir_shipment, member)))

static bool goes_on(const weir_shipment *shipment) {
    return !shipment->cancelled && !shipment->failed;
}

static weir_status write_parcel(weir_shipment *shipment, const parcel *next, weir_error *err) {
    weir_shipped *shipped = &shipment->shipped;
    size_t count = shipped->segments.count;
    bool continues = count != 0 && shipped->segments.items[count - 1].table == next->table &&
                     shipped->segments.items[count - 1].segment.group == next->group;
    if (!continues &&
        !weir_vector_push(&shipped->segments, (weir_shipped_segment){next->table, {.group = next->group}}))
        return weir_out_of_memory(err);
    return weir_block_write(&shipment->writer, weir_buf_bytes(&next->block->bytes), next->block->rows,
                            &shipped->segments.items[shipped->segments.count - 1].segment, err);
}

static void run_parcel(weir_work *work) {
    parcel *next = (parcel *)work;
    weir_shipment *shipment = next->shipment;
    if (goes_on(shipment) && write_parcel(shipment, next, &shipment->error) != WEIR_OK) shipment->failed = true;
    shipment->in_flight -= next->block->bytes.capacity;
    weir_blocks_free(next->block);
    free(next);
}

static void run_finish(weir_work *work) {
    weir_shipment *shipment = SHIPMENT_OF(work, finish);
    if (!goes_on(shipment)) return;
    shipment->shipped.bytes = shipment->writer.size;
    if (weir_block_writer_finish(&shipment->writer, &shipment->error) == WEIR_OK) {
        shipment->finished = true;
    } else {
        shipment->failed = true;
    }
}

static void run_dispose(weir_work *work) {
    weir_shipment *shipment = SHIPMENT_OF(work, dispose);
    weir_block_writer_destroy(&shipment->writer);
    free(shipment->shipped.segments.items);
    free(shipment);
}

weir_status weir_shipment_new(const weir_store *store, const weir_snapshot_request *request, weir_shipment **out,
                              weir_error *err) {
    weir_shipment *shipment = calloc(1, sizeof *shipment);
    if (shipment == NULL) return weir_out_of_memory(err);
    weir_status status = weir_data_file_name(request->id, store->options.subtask, shipment->name, err);
    if (status != WEIR_OK) {
        free(shipment);
        return status;
    }
    shipment->executor = store->options.executor;
    shipment->finish.run = run_finish;
    shipment->dispose.run = run_dispose;
    shipment->writer = (weir_block_writer){.storage = request->storage, .name = shipment->name};
    *out = shipment;
    return WEIR_OK;
}

void weir_shipment_free(weir_shipment *shipment) {
    if (shipment == NULL) return;
    shipment->cancelled = true;
    shipment->executor.submit(shipment->executor.context, &shipment->dispose);
}

bool weir_shipment_is_busy(const weir_shipment *shipment) {
    return shipment->in_flight >= IN_FLIGHT_MAX;
}

static weir_status outcome(const weir_shipment *shipment, weir_error *err) {
    if (!shipment->failed) return WEIR_OK;
    *err = shipment->error;
    return err->status;
}

weir_status weir_shipment_add(weir_shipment *shipment, size_t table, uint32_t group, weir_block *block,
                              weir_error *err) {
    parcel *next = malloc(sizeof *next);
    if (next == NULL) {
        weir_blocks_free(block);
        return weir_out_of_memory(err);
    }
    *next = (parcel){{.run = run_parcel}, shipment, table, group, block};
    shipment->in_flight += block->bytes.capacity;
    shipment->executor.submit(shipment->executor.context, &next->work);
    return outcome(shipment, err);
}

weir_status weir_shipment_finish(weir_shipment *shipment, const weir_shipped **out, weir_error *err) {
    if (!shipment->finishing) shipment->executor.submit(shipment->executor.context, &shipment->finish);
    shipment->finishing = true;
    *out = shipment->finished ? &shipment->shipped : NULL;
    return outcome(shipment, err);
}

weir_status weir_describe_table(const weir_table *table, weir_table_info data, weir_manifest *share, weir_error *err) {
    data.name = table->spec.name;
    data.slots = table->spec.slots;
    data.slot_count = table->spec.slot_count;
    weir_operator_info *owner = weir_manifest_add(share, &(weir_operator_info){.uid = table->spec.uid});
    return owner != NULL && weir_manifest_add_table(share, owner, &data) ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_describe_shipped(const weir_store *store, const weir_shipped *shipped, weir_manifest *share,
                                  weir_error *err) {
    weir_table_info data = {0};
    weir_status status =
        weir_vector_reserve(&data.segments, shipped->segments.count) ? WEIR_OK : weir_out_of_memory(err);
    for (size_t table = 0, next = 0; table < store->tables.count && status == WEIR_OK; table++) {
        for (data.segments.count = 0; next < shipped->segments.count && shipped->segments.items[next].table == table;
             next++)
            data.segments.items[data.segments.count++] = shipped->segments.items[next].segment;
        status = weir_describe_table(store->tables.items[table], data, share, err);
    }
    free(data.segments.items);
    return status;
}
