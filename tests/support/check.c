#include "support/check.h"

#include <weir/connector.h>

void check_contains(const char *text, const char *words, const char *file, int line) {
    if (strstr(text, words) != NULL) return;
    print_error("expected \"%s\" in \"%s\"\n", words, text);
    _fail(file, line);
}

void check_status(weir_status status, weir_status expected, const weir_error *err, const char *words, const char *file,
                  int line) {
    if (status != expected) {
        print_error("expected status %d, got %d: %s\n", expected, status, status != WEIR_OK ? err->message : "");
        _fail(file, line);
    }
    if (status != WEIR_OK) check_contains(err->message, words, file, line);
}

uint64_t random_below(uint64_t *seed, uint64_t bound) {
    return weir_mix((*seed)++) % bound;
}
