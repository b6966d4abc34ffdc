#include "connectors/kafka/client.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    CONNECT_STEP_MS = 1000,
    CONNECT_PAUSE_MS = 50,
    NEW_TOPIC_MS = 3000, /* A topic that was just created takes a moment to show. */
    FIRST_WITH_SOUND_SCRAM = 0x02060100,
};

static void on_log(WEIR_UNUSED const rd_kafka_t *handle, WEIR_UNUSED int level, WEIR_UNUSED const char *facility,
                   WEIR_UNUSED const char *text) {
}

static void on_error(WEIR_UNUSED rd_kafka_t *handle, int code, const char *reason, void *context) {
    weir_kafka_client *client = context;
    weir_kafka_news *news = &client->news;
    pthread_mutex_lock(&client->mutex);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        news->all_down = true;
    else
        snprintf(news->last_trouble, sizeof news->last_trouble, "%s", reason);
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL) news->refusal = code;
    pthread_mutex_unlock(&client->mutex);
}

static void on_delivery(WEIR_UNUSED rd_kafka_t *handle, const rd_kafka_message_t *message, void *context) {
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    weir_kafka_client *client = context;
    pthread_mutex_lock(&client->mutex);
    if (client->news.undelivered == RD_KAFKA_RESP_ERR_NO_ERROR) client->news.undelivered = message->err;
    pthread_mutex_unlock(&client->mutex);
}

static weir_status set_property(rd_kafka_conf_t *conf, const weir_setting *property, weir_error *err) {
    char cause[512];
    if (rd_kafka_conf_set(conf, property->name, property->value, cause, sizeof cause) == RD_KAFKA_CONF_OK)
        return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "kafka.%s: %s", property->name, cause);
}

static weir_status configure(rd_kafka_conf_t *conf, const weir_topic *topic, const weir_kafka_role *role,
                             weir_error *err) {
    const weir_setting common[] = {{"bootstrap.servers", topic->servers},
                                   {"client.id", "weir"},
                                   {"socket.nagle.disable", "true"},
                                   {"reconnect.backoff.max.ms", "2000"},
                                   {0}};
    weir_status status = WEIR_OK;
    for (const weir_setting *each = common; status == WEIR_OK && each->name != NULL; each++)
        status = set_property(conf, each, err);
    for (const weir_setting *each = role->defaults; status == WEIR_OK && each != NULL && each->name != NULL; each++)
        status = set_property(conf, each, err);
    for (size_t i = 0; status == WEIR_OK && i < topic->properties.count; i++)
        status = set_property(conf, &topic->properties.items[i], err);
    for (const weir_setting *each = role->fixed; status == WEIR_OK && each->name != NULL; each++) {
        const char *given = weir_settings_find(topic->properties, each->name);
        if (given != NULL && strcmp(given, each->value) != 0 && !role->is_auxiliary)
            return weir_fail(err, WEIR_USAGE,
                             "Weir sets kafka.%s itself, so that no record is lost or repeated; leave it out",
                             each->name);
        status = set_property(conf, each, err);
    }
    return status;
}

weir_status weir_kafka_open(weir_kafka_client *client, const weir_topic *topic, const weir_kafka_role *role,
                            weir_error *err) {
    *client = (weir_kafka_client){.topic = topic, .mutex = PTHREAD_MUTEX_INITIALIZER};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_conf_set_error_cb(conf, on_error);
    if (role->type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    weir_status status = configure(conf, topic, role, err);
    char cause[512];
    if (status == WEIR_OK && (client->handle = rd_kafka_new(role->type, conf, cause, sizeof cause)) == NULL)
        status = weir_fail(err, WEIR_USAGE, "%s: %s", topic->identity, cause);
    if (status != WEIR_OK) {
        rd_kafka_conf_destroy(conf);
        return status;
    }
    client->topic_handle = rd_kafka_topic_new(client->handle, topic->name, NULL);
    return client->topic_handle != NULL ? WEIR_OK : weir_kafka_fail(client, rd_kafka_last_error(), "use it", err);
}

void weir_kafka_close(weir_kafka_client *client) {
    if (client->topic_handle != NULL) rd_kafka_topic_destroy(client->topic_handle);
    if (client->handle != NULL) rd_kafka_destroy(client->handle);
    *client = (weir_kafka_client){0};
}

weir_kafka_news weir_kafka_hear(weir_kafka_client *client) {
    rd_kafka_poll(client->handle, 0);
    pthread_mutex_lock(&client->mutex);
    weir_kafka_news news = client->news;
    pthread_mutex_unlock(&client->mutex);
    return news;
}

static bool needs_a_person(rd_kafka_resp_err_t code) {
    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__SSL:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED: return true;
    default: return false;
    }
}

static bool has_broken_scram(const weir_topic *topic) {
    const char *mechanism = weir_settings_find(topic->properties, "sasl.mechanism")
                                ?: weir_settings_find(topic->properties, "sasl.mechanisms");
    return mechanism != NULL && strstr(mechanism, "SCRAM") != NULL && rd_kafka_version() < FIRST_WITH_SOUND_SCRAM;
}

weir_status weir_kafka_fail(weir_kafka_client *client, rd_kafka_resp_err_t code, const char *doing, weir_error *err) {
    weir_kafka_news news = weir_kafka_hear(client);
    bool is_local = code < 0 && news.last_trouble[0] != '\0';
    weir_fail(err, needs_a_person(code) ? WEIR_REFUSED : WEIR_IO, "%s at %s: cannot %s: %s%s%s",
              client->topic->identity, client->topic->servers, doing, rd_kafka_err2str(code),
              is_local ? "; last: " : "", is_local ? news.last_trouble : "");
    if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && has_broken_scram(client->topic))
        weir_fail(err, err->status, "%s. Kafka 4 refuses SCRAM from librdkafka before 2.6.1, and this is %s",
                  err->message, rd_kafka_version_str());
    return err->status;
}

rd_kafka_resp_err_t weir_kafka_count_partitions(weir_kafka_client *client, int timeout_ms, int32_t *count) {
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 0, client->topic_handle, &metadata, timeout_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return code;
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) *count = metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    return code;
}

weir_status weir_kafka_connect(weir_kafka_client *client, weir_kafka_cluster *cluster, weir_error *err) {
    int64_t started_ns = weir_monotonic_ns();
    for (int timeout_ms = CONNECT_STEP_MS;; timeout_ms += CONNECT_STEP_MS) {
        rd_kafka_resp_err_t code = weir_kafka_count_partitions(client, timeout_ms, &cluster->partitions);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
        int64_t waited_ms = (weir_monotonic_ns() - started_ns) / 1000000;
        weir_kafka_news news = weir_kafka_hear(client);
        if (news.refusal != RD_KAFKA_RESP_ERR_NO_ERROR) code = news.refusal;
        if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && waited_ms >= NEW_TOPIC_MS)
            return weir_fail(err, WEIR_USAGE, "there is no %s at %s; create it, or check its name",
                             client->topic->identity, client->topic->servers);
        if (needs_a_person(code) || waited_ms >= WEIR_KAFKA_REQUEST_MS)
            return weir_kafka_fail(client, code, "connect", err);
        usleep(CONNECT_PAUSE_MS * 1000);
    }
    char *id = rd_kafka_clusterid(client->handle, WEIR_KAFKA_REQUEST_MS);
    if (id == NULL) return weir_kafka_fail(client, RD_KAFKA_RESP_ERR__TIMED_OUT, "learn the cluster's id", err);
    snprintf(cluster->id, sizeof cluster->id, "%s", id);
    rd_kafka_mem_free(client->handle, id);
    return WEIR_OK;
}

rd_kafka_resp_err_t weir_kafka_list_error(rd_kafka_resp_err_t of_call, const rd_kafka_topic_partition_list_t *list) {
    for (int i = 0; of_call == RD_KAFKA_RESP_ERR_NO_ERROR && i < list->cnt; i++) of_call = list->elems[i].err;
    return of_call;
}
