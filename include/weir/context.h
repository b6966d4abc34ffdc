/* context.h: what a job's function can ask of the engine through `ctx`.
 * Calls need no error checks: the first failure sticks to the context and fails the record when the function returns.
 * Strings that Weir hands out stay valid until then. */
#ifndef WEIR_CONTEXT_H
#define WEIR_CONTEXT_H

#include <weir/error.h>
#include <weir/record.h>

enum { WEIR_DIRECT_SLOTS = 32 };

/* The fields serve inline code in these headers; jobs leave them alone. */
struct weir_context {
    uint8_t *row; /* The current key's state. It starts with a uint32_t, with a bit for each slot in use. */
    bool changed;
    bool failed;
    struct weir_direct_slot {
        const struct weir_state
            *state; /* Set for value states that are plain bytes in the row, all zero while absent. */
        uint32_t offset;
        uint32_t bit;
    } direct[WEIR_DIRECT_SLOTS];
    struct weir_stamped_slot {
        const struct weir_state *state; /* Likewise, for those with a TTL: the stamp follows the value. */
        const weir_time *stamp_clock;
        const weir_time *expiry_clock;
        uint32_t offset;
        uint32_t bit;
    } stamped[WEIR_DIRECT_SLOTS];
};

/* Fails the current record: the job stops and names it, or, with --rejects, sets it aside and undoes what it did. */
WEIR_API void weir_reject(weir_context *ctx, const char *format, ...) WEIR_PRINTF(2, 3);
/* Fails the job. With WEIR_IO it restarts from its last checkpoint; with WEIR_REFUSED it waits for a person. */
WEIR_API void weir_fail_job(weir_context *ctx, weir_status status, const char *format, ...) WEIR_PRINTF(3, 4);

static inline bool weir_failed(const weir_context *ctx) {
    return ctx->failed;
}

/* Tells the user something, on stderr. */
WEIR_API void weir_log(weir_context *ctx, const char *format, ...) WEIR_PRINTF(2, 3);

/* Memory and text that last for this call and are never freed by the job. weir_scratch gives NULL if it failed. */
WEIR_API void *weir_scratch(weir_context *ctx, size_t size);
WEIR_API weir_string weir_format(weir_context *ctx, const char *format, ...) WEIR_PRINTF(2, 3);
WEIR_API weir_string weir_numbered(weir_context *ctx, const char *prefix, uint64_t number); /* "u17", quickly. */

/* Which of the operator's parallel instances this is, from 0, and how many there are. */
WEIR_API uint32_t weir_subtask(const weir_context *ctx);
WEIR_API uint32_t weir_parallelism(const weir_context *ctx);
/* Whether the job was started from a snapshot that holds this operator. */
WEIR_API bool weir_restored(const weir_context *ctx);

/* The current key: weir_key(ctx, string). A key of several fields is read as a record with those fields' types, in
 * order. */
#define weir_key(ctx, type) (*(WEIR_C(type) *)weir_key_read(ctx, WEIR_TYPE(type), (WEIR_C(type)[1]){}))
WEIR_API void *weir_key_read(weir_context *ctx, const weir_type *type, void *key);

/* Data for each parallel instance of an operator, zero at first and not checkpointed: connections, caches.
 *     WEIR_INSTANCE(lookup, struct { FILE *file; });  ...  .instance = lookup  ...  weir_instance(ctx, lookup)->file */
typedef struct weir_instance_type {
    size_t size;
} weir_instance_type;

#define WEIR_INSTANCE(variable, ...) \
    typedef __VA_ARGS__ variable##_instance; \
    static const weir_instance_type variable[1] = {{sizeof(variable##_instance)}}
#define weir_instance(ctx, variable) ((variable##_instance *)weir_instance_data(ctx, variable))
WEIR_API void *weir_instance_data(weir_context *ctx, const weir_instance_type *instance);

/* The `.config` that the operator was declared with, shared by all its instances. For reusable operators and
 * connectors. */
WEIR_API const void *weir_config(const weir_context *ctx);

/* A second output of an operator; weir_side_output() gives its stream. */
typedef struct weir_tag {
    const char *name;
    const weir_type *type;
} weir_tag;

#define WEIR_SIDE_OUTPUT(variable, name, type) \
    typedef WEIR_C(type) variable##_is_a_side_output; \
    static const weir_tag variable[1] = {{name, WEIR_TYPE(type)}}
#define weir_emit_to(ctx, tag, ...) WEIR_EMIT_TO(WEIR_UNIQUE, ctx, tag, __VA_ARGS__)
#define WEIR_EMIT_TO(local, ctx, tag, ...) \
    do { \
        WEIR_CHECKED(tag##_is_a_side_output, local, "this is not the type of side output " #tag, __VA_ARGS__); \
        weir_emit_tagged(ctx, tag, &(local)); \
    } while (0)
WEIR_API void weir_emit_tagged(weir_context *ctx, const weir_tag *tag, const void *record);

#endif
