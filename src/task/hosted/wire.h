/* wire.h: a batch as bytes with no pointers, for a host that moves it between processes. It is never stored. */
#ifndef WEIR_TASK_HOSTED_WIRE_H
#define WEIR_TASK_HOSTED_WIRE_H

#include "task/round.h"

/* A message starts with the subtask that it is for, as two little-endian bytes, which is all that a host reads. */
typedef struct weir_message_head {
    uint32_t to;
    uint32_t from;
    uint32_t parallelism; /* Of the sender. */
    uint32_t exchange;
    weir_time watermark; /* The sender's, after these records. */
    bool idle;           /* The sender's watermark should not hold others back. */
    weir_string origin;  /* Where the first source record of the round came from. */
} weir_message_head;

/* `marks` has the sender's watermark before each position's record, or is NULL if it was `start` for all. */
void weir_message_encode(const weir_message_head *head, const weir_round *round, const weir_time *marks,
                         weir_time start, weir_buf *out);

typedef struct weir_message {
    weir_message_head head;
    weir_batch entries;           /* Their ordinals hold the number of their source record from `origin`, or 0. */
    WEIR_VECTOR(weir_time) marks; /* The sender's watermark before each. */
    weir_arena arena;
} weir_message;

/* Replaces the contents of `message`, which point into `bytes`. */
weir_status weir_message_decode(const weir_plan *plan, weir_bytes bytes, weir_message *message, weir_error *err);
void weir_message_destroy(weir_message *message);

#endif
