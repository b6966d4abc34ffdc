#include "base/choice.h"

#include <strings.h>
#include <weir/values.h>

weir_status weir_choose(const char *choices, const char *text, int *index, weir_error *err) {
    weir_string rest = {choices, strlen(choices)}, choice;
    for (*index = 0; weir_string_split(&rest, '|', &choice); ++*index)
        if (strlen(text) == choice.size && strncasecmp(text, choice.data, choice.size) == 0) return WEIR_OK;
    *index = 0;
    return weir_fail(err, WEIR_USAGE, "'%s' is not one of %s", text, choices);
}
