/* function.h: a job's functions. Each macro is followed by a body, and defines a descriptor that carries the types.
 * Every body receives `ctx`. Functions run on several threads at once, so what they keep belongs in state or instance
 * data. */
#ifndef WEIR_FUNCTION_H
#define WEIR_FUNCTION_H

#include <weir/context.h>

/* Says what `in` and `out` of `call` point to. */
typedef enum weir_shape {
    WEIR_SHAPE_PROCESS = 1,  /* A record; a weir_collector. */
    WEIR_SHAPE_MAP,          /* A record; room for the result. */
    WEIR_SHAPE_FILTER,       /* A record; a bool. */
    WEIR_SHAPE_TIMER,        /* A weir_time; a weir_collector. */
    WEIR_SHAPE_KEY,          /* A record; room for the key. */
    WEIR_SHAPE_REDUCE,       /* A value; the value so far, to update. */
    WEIR_SHAPE_FOLD,         /* A value; the accumulator, to update. */
    WEIR_SHAPE_READER,       /* A weir_poll, to set; a weir_collector. */
    WEIR_SHAPE_WRITER,       /* A record; NULL. */
    WEIR_SHAPE_GENERATOR,    /* A weir_range; room for its records. */
    WEIR_SHAPE_WINDOW,       /* A weir_firing; a weir_collector. */
    WEIR_SHAPE_WHOLE_WINDOW, /* Likewise. */
    WEIR_SHAPE_PAIR,         /* Pointers to two records; a weir_collector. */
} weir_shape;

typedef struct weir_function {
    weir_shape shape;
    const char *name;
    const weir_type *in;
    const weir_type *out;
    void (*call)(weir_context *ctx, const void *in, void *out);
    const char *text;        /* The source text of a key function. */
    const weir_type *second; /* The other input of a pair function. */
} weir_function;

/* `open` and `close` hooks are plain functions. */
typedef void weir_hook(weir_context *ctx);

/* The body gets `in`, and calls weir_emit(out, ...) any number of times. */
#define WEIR_PROCESS(name, In, Out) \
    WEIR_DEFINE(name, PROCESS, WEIR_TYPE(In), WEIR_TYPE(Out), name##_body(ctx, in, out), void, \
                WEIR_UNUSED const WEIR_C(In) *in, WEIR_UNUSED WEIR_OUT(Out) *out)
#define WEIR_FLAT_MAP WEIR_PROCESS

/* The body gets `in`, and returns the result. */
#define WEIR_MAP(name, In, Out) \
    WEIR_SIGNATURE(name, In, Out); \
    WEIR_DEFINE(name, MAP, WEIR_TYPE(In), WEIR_TYPE(Out), *(WEIR_C(Out) *)out = name##_body(ctx, in), WEIR_C(Out), \
                WEIR_UNUSED const WEIR_C(In) *in)

/* The body gets `in`, and returns whether to keep it. */
#define WEIR_FILTER(name, In) \
    WEIR_DEFINE(name, FILTER, WEIR_TYPE(In), WEIR_TYPE(In), *(bool *)out = name##_body(ctx, in), bool, \
                WEIR_UNUSED const WEIR_C(In) *in)

/* The body gets `due`, the timer's time, and `out`. The timer's key is the current key. */
#define WEIR_ON_TIMER(name, Out) \
    WEIR_DEFINE(name, TIMER, NULL, WEIR_TYPE(Out), name##_body(ctx, *(const weir_time *)in, out), void, \
                WEIR_UNUSED weir_time due, WEIR_UNUSED WEIR_OUT(Out) *out)

/* The body gets `so_far` and `in`, and returns the two combined. */
#define WEIR_REDUCE(name, T) \
    WEIR_SIGNATURE(name, T, T); \
    WEIR_DEFINE(name, REDUCE, WEIR_TYPE(T), WEIR_TYPE(T), *(WEIR_C(T) *)out = name##_body(ctx, out, in), WEIR_C(T), \
                WEIR_UNUSED const WEIR_C(T) *so_far, WEIR_UNUSED const WEIR_C(T) *in)

/* The body gets `in`, and updates `*so_far`, which starts as all zero. */
#define WEIR_FOLD(name, In, Accumulator) \
    WEIR_SIGNATURE(name, In, Accumulator); \
    WEIR_DEFINE(name, FOLD, WEIR_TYPE(In), WEIR_TYPE(Accumulator), name##_body(ctx, out, in), void, \
                WEIR_C(Accumulator) *so_far, WEIR_UNUSED const WEIR_C(In) *in)

/* A computed key, as one expression of `in`: WEIR_KEY(trimmed, order, string, weir_string_trim(in->user)).
 * Snapshots hold the expression's text, so that a restore can refuse an edit that would strand the state. */
#define WEIR_KEY(variable, In, Key, ...) \
    static void variable##_call(WEIR_UNUSED weir_context *ctx, const void *record, void *out) { \
        WEIR_UNUSED const WEIR_C(In) *in = record; \
        WEIR_CHECKED(WEIR_C(Key), key, "the expression is not of the type that " #variable " declares", __VA_ARGS__); \
        *(WEIR_C(Key) *)out = key; \
    } \
    static const weir_function variable[1] = { \
        {WEIR_SHAPE_KEY, #variable, WEIR_TYPE(In), WEIR_TYPE(Key), variable##_call, #__VA_ARGS__, NULL}}

/* The rest is machinery. */

#define WEIR_SIGNATURE(name, In, Out) \
    typedef WEIR_C(In) name##_takes; \
    typedef WEIR_C(Out) name##_gives

#define WEIR_DEFINE(name, shape, in_type, out_type, statement, result, ...) \
    static inline result name##_body(WEIR_UNUSED weir_context *ctx, __VA_ARGS__); \
    static void name##_call(weir_context *ctx, WEIR_UNUSED const void *in, WEIR_UNUSED void *out) { \
        statement; \
    } \
    static const weir_function name[1] = {{WEIR_SHAPE_##shape, #name, in_type, out_type, name##_call, NULL, NULL}}; \
    static inline result name##_body(WEIR_UNUSED weir_context *ctx, __VA_ARGS__)

#endif
