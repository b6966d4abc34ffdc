#include "base/bytes.h"

int weir_string_compare(weir_string a, weir_string b) {
    return weir_bytes_compare(weir_string_bytes(a), weir_string_bytes(b));
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

weir_string weir_string_trim(weir_string string) {
    while (string.size > 0 && is_space(string.data[string.size - 1])) string.size--;
    while (string.size > 0 && is_space(string.data[0])) string = (weir_string){string.data + 1, string.size - 1};
    return string;
}

bool weir_string_split(weir_string *rest, char separator, weir_string *part) {
    if (rest->data == NULL) return false;
    const char *end = memchr(rest->data, separator, rest->size);
    *part = (weir_string){rest->data, end != NULL ? (size_t)(end - rest->data) : rest->size};
    *rest = end != NULL ? (weir_string){end + 1, rest->size - part->size - 1} : (weir_string){0};
    return true;
}
