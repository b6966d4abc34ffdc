#include "connectors/kafka/topic.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"

#define PROPERTY_PREFIX "kafka."
#define IDENTITY_PREFIX "Kafka topic '"
#define ONE_ENDPOINT_PREFIX "for."

enum { TOPIC_NAME_MAX = 249 };

static bool is_known(const char *known, weir_string name) {
    const char *dot = memchr(name.data, '.', name.size);
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %.*s ", (int)(dot != NULL ? (size_t)(dot + 1 - name.data) : name.size),
             name.data);
    return name.size != 0 && name.data[name.size - 1] != '.' && strstr(known, spaced) != NULL;
}

/* A message leaves an unknown option's value out, as it may be a secret. */
static weir_status read_options(weir_topic *topic, const char *query, const char *known, weir_arena *arena,
                                weir_error *err) {
    weir_setting *items = weir_arena_zeroed(arena, strlen(query) + 1, sizeof *items);
    if (items == NULL) return weir_out_of_memory(err);
    topic->options.items = items;
    weir_string rest = weir_text(query);
    for (weir_string value, name; weir_string_split(&rest, '&', &value);) {
        if (value.size == 0) continue;
        weir_string_split(&value, '=', &name);
        if (!is_known(known, name))
            return weir_fail(err, WEIR_USAGE,
                             "%s has no option '%.*s'; it takes:%s(librdkafka's properties go in -D "
                             "kafka.NAME=VALUE)",
                             topic->identity, WEIR_STRING_ARGS(name), known);
        if (value.size == 0)
            return weir_fail(err, WEIR_USAGE, "option '%.*s' of %s needs a value", WEIR_STRING_ARGS(name),
                             topic->identity);
        weir_setting *option = &items[topic->options.count++];
        *option = (weir_setting){weir_arena_text(arena, name), weir_arena_text(arena, value)};
        if (option->name == NULL || option->value == NULL) return weir_out_of_memory(err);
    }
    return WEIR_OK;
}

static const char *after(const char *text, const char *prefix) {
    return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Those for this endpoint alone come last, and so win. */
static weir_status gather_properties(weir_topic *topic, weir_arena *arena, weir_error *err) {
    weir_settings settings = topic->endpoint->options->settings;
    weir_setting *items = weir_arena_zeroed(arena, settings.count + 1, sizeof *items);
    if (items == NULL) return weir_out_of_memory(err);
    topic->properties.items = items;
    for (int own = 0; own < 2; own++) {
        for (const weir_setting *setting = settings.items; setting != settings.items + settings.count; setting++) {
            if (strcmp(setting->name, WEIR_KAFKA_ACCEPT) == 0 || strcmp(setting->name, WEIR_KAFKA_DISCOVERY) == 0)
                continue;
            const char *name = after(setting->name, PROPERTY_PREFIX);
            const char *scoped = after(name, ONE_ENDPOINT_PREFIX);
            if (own != (scoped != NULL)) continue;
            if (own) name = after(after(scoped, topic->endpoint->name), ".");
            if (name != NULL) items[topic->properties.count++] = (weir_setting){name, setting->value};
        }
    }
    return WEIR_OK;
}

static weir_status read_format(weir_topic *topic, weir_error *err) {
    const char *name = weir_settings_find(topic->options, "format");
    if (name == NULL) return WEIR_OK;
    if (strcmp(name, "json") == 0)
        topic->format = WEIR_FORMAT_JSONL;
    else if (strcmp(name, "csv") == 0)
        topic->format = WEIR_FORMAT_CSV;
    else if (strcmp(name, "raw") == 0)
        topic->is_raw = true;
    else
        return weir_fail(err, WEIR_USAGE, "the format of %s is '%s'; give json, csv or raw", topic->identity, name);
    return WEIR_OK;
}

weir_status weir_topic_parse(const weir_endpoint *endpoint, const char *known, weir_arena *arena, weir_topic *topic,
                             weir_error *err) {
    static const char legal[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *text = endpoint->location + strlen(WEIR_KAFKA_SCHEME);
    weir_string servers = {text, strcspn(text, "/?@")};
    const char *path = text + servers.size + (text[servers.size] == '/');
    weir_string name = {path, strspn(path, legal)};
    const char *query = path + name.size;
    if (servers.size == 0 || name.size == 0 || name.size > TOPIC_NAME_MAX || (*query != '\0' && *query != '?'))
        return weir_fail(err, WEIR_USAGE,
                         "write the topic of '%s' as kafka://HOST:PORT/TOPIC; credentials go in the keys "
                         "kafka.sasl.username and kafka.sasl.password",
                         endpoint->name);
    *topic = (weir_topic){.endpoint = endpoint,
                          .servers = weir_arena_text(arena, servers),
                          .name = weir_arena_text(arena, name),
                          .identity = weir_arena_printf(arena, IDENTITY_PREFIX "%.*s'", WEIR_STRING_ARGS(name))};
    if (topic->servers == NULL || topic->name == NULL || topic->identity == NULL) return weir_out_of_memory(err);
    weir_status status = read_options(topic, query + (*query == '?'), known, arena, err);
    if (status == WEIR_OK) status = gather_properties(topic, arena, err);
    return status == WEIR_OK ? read_format(topic, err) : status;
}

weir_string weir_topic_of_identity(const char *identity) {
    const char *name = after(identity, IDENTITY_PREFIX) ?: "";
    return (weir_string){name, strcspn(name, "'")};
}

weir_status weir_topic_choice(const weir_topic *topic, const char *option, const char *usual, const char *other,
                              bool *is_other, weir_error *err) {
    const char *value = weir_settings_find(topic->options, option);
    *is_other = value != NULL && strcmp(value, other) == 0;
    if (value == NULL || *is_other || strcmp(value, usual) == 0) return WEIR_OK;
    return weir_fail(err, WEIR_USAGE, "option '%s' of %s is '%s'; give %s or %s", option, topic->identity, value, usual,
                     other);
}

weir_risk weir_topic_risk(const weir_topic *topic, const char *kind, uint64_t checkpoint) {
    weir_risk risk = {0};
    snprintf(risk.flag, sizeof risk.flag, "-D " WEIR_KAFKA_ACCEPT "=%.100s:%s:%" PRIu64, topic->endpoint->name, kind,
             checkpoint);
    const char *token = strchr(risk.flag, '=') + 1;
    weir_settings settings = topic->endpoint->options->settings;
    for (size_t i = 0; i < settings.count; i++)
        risk.accepted |=
            strcmp(settings.items[i].name, WEIR_KAFKA_ACCEPT) == 0 && strcmp(settings.items[i].value, token) == 0;
    return risk;
}
