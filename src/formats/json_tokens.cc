#include "formats/json_tokens.h"

#define SIMDJSON_EXCEPTIONS 0
#include <simdjson.h>

namespace json = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= 64, "chunks are padded with 64 bytes");

struct weir_json_parser {
    json::parser parser;
};

namespace {

/* On-Demand checks only what is asked for, so this asks for everything. */
struct walker {
    weir_json_visitor *visit;
    void *context;

    weir_json_result object(json::value value, unsigned depth) const {
        json::object members;
        if (value.get_object().get(members) != simdjson::SUCCESS) return WEIR_JSON_INVALID;
        for (auto member : members) {
            std::string_view key;
            json::value inner;
            if (member.unescaped_key().get(key) != simdjson::SUCCESS || member.value().get(inner) != simdjson::SUCCESS)
                return WEIR_JSON_INVALID;
            weir_json_result result = walk(inner, depth + 1, key.data(), key.size());
            if (result != WEIR_JSON_DONE) return result;
        }
        return WEIR_JSON_DONE;
    }

    weir_json_result array(json::value value, unsigned depth) const {
        json::array items;
        if (value.get_array().get(items) != simdjson::SUCCESS) return WEIR_JSON_INVALID;
        size_t index = 0;
        for (auto item : items) {
            json::value inner;
            if (item.get(inner) != simdjson::SUCCESS) return WEIR_JSON_INVALID;
            weir_json_result result = walk(inner, depth + 1, nullptr, index++);
            if (result != WEIR_JSON_DONE) return result;
        }
        return WEIR_JSON_DONE;
    }

    weir_json_result walk(json::value value, unsigned depth, const char *key, size_t key_size) const {
        json::json_type type;
        if (value.type().get(type) != simdjson::SUCCESS) return WEIR_JSON_INVALID;
        weir_json_token token = {WEIR_JSON_WORD, depth, key, key_size, nullptr, 0, nullptr, 0};
        if (type == json::json_type::object || type == json::json_type::array) {
            token.kind = type == json::json_type::object ? WEIR_JSON_OBJECT : WEIR_JSON_ARRAY;
            if (!visit(context, &token)) return WEIR_JSON_STOPPED;
            return token.kind == WEIR_JSON_OBJECT ? object(value, depth) : array(value, depth);
        }
        std::string_view raw = value.raw_json_token();
        raw = raw.substr(0, raw.find_last_not_of(" \t\r\n") + 1);
        std::string_view text = raw;
        if (type == json::json_type::string) {
            token.kind = WEIR_JSON_STRING;
            if (value.get_string().get(text) != simdjson::SUCCESS) return WEIR_JSON_INVALID;
        }
        token.raw = raw.data();
        token.raw_size = raw.size();
        token.text = text.data();
        token.text_size = text.size();
        return visit(context, &token) ? WEIR_JSON_DONE : WEIR_JSON_STOPPED;
    }
};

} // namespace

weir_json_parser *weir_json_parser_new(void) {
    return new (std::nothrow) weir_json_parser;
}

void weir_json_parser_free(weir_json_parser *parser) {
    delete parser;
}

weir_json_result weir_json_walk(weir_json_parser *parser, const char *text, size_t size, weir_json_visitor *visit,
                                void *context) {
    json::document document;
    auto error = parser->parser.iterate(text, size, size + simdjson::SIMDJSON_PADDING).get(document);
    if (error != simdjson::SUCCESS) return error == simdjson::MEMALLOC ? WEIR_JSON_NO_MEMORY : WEIR_JSON_INVALID;
    json::value root;
    if (document.get_value().get(root) != simdjson::SUCCESS) return WEIR_JSON_INVALID;
    weir_json_result result = walker{visit, context}.walk(root, 0, "", 0);
    if (result != WEIR_JSON_DONE) return result;
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS ? WEIR_JSON_DONE : WEIR_JSON_INVALID;
}

bool weir_is_utf8(const char *text, size_t size) {
    return size == 0 || simdjson::validate_utf8(text, size);
}
