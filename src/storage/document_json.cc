/* document_json.cc: reads JSON into a document, with simdjson. */
#include <charconv>
#include <simdjson.h>

extern "C" {
#include "storage/document.h"
}

static bool flatten(weir_document *document, std::string_view name, simdjson::dom::element element) {
    simdjson::dom::array array;
    simdjson::dom::object object;
    std::string_view text = "";
    int64_t number = 0;
    bool truth = false;
    char digits[24];
    if (element.get(array) == simdjson::SUCCESS) {
        for (auto item : array)
            if (!flatten(document, name, item)) return false;
        return true;
    }
    if (element.get(object) == simdjson::SUCCESS) {
        for (auto field : object)
            if (!flatten(document, field.key, field.value)) return false;
    } else if (element.get(number) == simdjson::SUCCESS) {
        text = {digits, static_cast<size_t>(std::to_chars(digits, digits + sizeof digits, number).ptr - digits)};
    } else if (element.get(truth) == simdjson::SUCCESS) {
        text = truth ? "true" : "false";
    } else if (element.is_string()) {
        text = element.get_string().value_unsafe();
    }
    return weir_document_add(document, {name.data(), name.size()}, {text.data(), text.size()});
}

bool weir_document_read_json(weir_document *document, weir_bytes text) {
    simdjson::dom::parser parser;
    simdjson::dom::element root;
    return text.size != 0 && parser.parse(text.data, text.size).get(root) == simdjson::SUCCESS &&
           flatten(document, "", root);
}
