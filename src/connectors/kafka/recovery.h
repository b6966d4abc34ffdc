/* recovery.h: brings a topic and a restored checkpoint into agreement, or says why that cannot be done safely. */
#ifndef WEIR_CONNECTORS_KAFKA_RECOVERY_H
#define WEIR_CONNECTORS_KAFKA_RECOVERY_H

#include "connectors/kafka/producer.h"

/* Takes over from earlier instances, and sends those of `pending` that the topic lacks. That leaves `pending` empty,
 * with the marker at its start. `elsewhere` names where they were meant to go, if that is another topic or cluster. */
weir_status weir_settle_topic(weir_context *ctx, weir_producer *producer, weir_pending *pending, const char *elsewhere,
                              weir_error *err);

#endif
