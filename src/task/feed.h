/* feed.h: a job's source instances, read one at a time. It picks which to read, and notices splits that went idle.
 * One thread at a time. */
#ifndef WEIR_TASK_FEED_H
#define WEIR_TASK_FEED_H

#include "task/chunk.h"
#include "task/metrics/reading.h"

typedef struct weir_feed weir_feed;

/* Loads operator state from the environment's snapshot. `deferrals` is borrowed. */
weir_status weir_feed_new(const weir_environment *environment, weir_deferrals *deferrals, weir_feed **out,
                          weir_error *err);
weir_status weir_feed_open(weir_feed *feed, weir_error *err);
weir_status weir_feed_close(weir_feed *feed, weir_error *err);
void weir_feed_free(weir_feed *feed); /* Accepts NULL. */

/* Fills the empty `chunk` with bytes or events, unless no source has any now. `leads` gives, by source, how far its
 * event time has come: one that is ahead waits for one that is behind and has something to read. */
weir_status weir_feed_read(weir_feed *feed, const weir_time *leads, weir_chunk *chunk, weir_error *err);
/* Events wait that belong to what was read already, so a barrier must not come yet. */
bool weir_feed_has_news(const weir_feed *feed);
bool weir_feed_has_ended(const weir_feed *feed);
/* Reads no more, and ends event time. */
weir_status weir_feed_drain(weir_feed *feed, weir_error *err);

enum { WEIR_WAKE_FDS_MAX = 8 };

/* What an idle driver waits for. */
typedef struct weir_rest {
    int64_t until_us; /* By the steady clock. INT64_MAX is no limit. */
    int fds[WEIR_WAKE_FDS_MAX];
    size_t fd_count;
} weir_rest;

/* Ends the rest by a time on the wall clock. */
void weir_rest_until(weir_rest *rest, const weir_clock *clock, weir_time time);
/* Adds when, and on what, idle sources should be read again. */
void weir_feed_rest(const weir_feed *feed, weir_rest *rest);
/* Has them read again at once. */
void weir_feed_nudge(weir_feed *feed);
/* Lets each instance of a source be read only `reads` more times. At first there is no limit. */
void weir_feed_allow(weir_feed *feed, uint32_t source, uint64_t reads);

/* Adds what the instances know to the readings of their nodes. */
void weir_feed_add_readings(weir_feed *feed, weir_reading *readings);
/* The context of one instance, for looking at its state. */
weir_context *weir_feed_context(weir_feed *feed, const weir_node *source, uint32_t subtask);

/* Calls the `snapshot` hooks, unless it `repeats`, and adds the sources to `share`. */
weir_status weir_feed_snapshot(weir_feed *feed, uint64_t id, bool repeats, weir_manifest *share, weir_error *err);
weir_status weir_feed_confirm(weir_feed *feed, uint64_t id, weir_error *err);

#endif
