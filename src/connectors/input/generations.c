#include "connectors/input/generations.h"

#include <stdio.h>

#include "base/error.h"

bool weir_base_of(const char *name, weir_path *base) {
    size_t end = weir_unpacked_name_length(name);
    size_t start = end;
    while (start != 0 && strchr("0123456789.-_", name[start - 1]) != NULL) start--;
    start += strspn(name + start, "0123456789_"); /* These may end the base itself. */
    bool is_generation = start != 0 && name[start - 1] != '/' && start + 1 < end;
    snprintf(base->text, sizeof base->text, "%.*s", (int)(is_generation ? start : strlen(name)), name);
    return is_generation;
}

bool weir_is_generation(const char *name, const char *other) {
    weir_path base;
    weir_path other_base;
    (void)weir_base_of(other, &other_base);
    return weir_base_of(name, &base) && strcmp(base.text, other_base.text) == 0;
}

static weir_status note_as_old(weir_file_input *input, const weir_listed_file *listed, weir_error *err) {
    weir_probe probe;
    weir_status status = weir_probe_open_listed(&probe, input, listed, err);
    weir_probe_close(&probe);
    if (status == WEIR_NO_MEMORY) return status;
    /* One that cannot be read is known by its node instead, which lasts until it is compressed. */
    bool is_readable = status == WEIR_OK && probe.cutter.has_layout;
    if (!is_readable) probe.first = listed->facts.node;
    if (probe.first == 0 || (is_readable && !weir_ledger_covers(&input->ledger, probe.first))) return WEIR_OK;
    weir_file_mark mark = {.name = weir_text(listed->name),
                           .first = (int64_t)probe.first,
                           .opening = (int64_t)probe.opening,
                           .gone = true};
    return weir_ledger_add(&input->ledger, &mark) != NULL ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_select_generations(weir_file_input *input, weir_name_set *rotated, weir_error *err) {
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < input->listing.files.count && status == WEIR_OK; i++) {
        weir_listed_file *listed = &input->listing.files.items[i];
        weir_path base;
        if (listed->claimed || !weir_base_of(listed->name, &base)) continue;
        /* Numbered files with no base beside them are just files, which go by name. */
        if (listed->selected ? weir_listing_find(&input->listing, base.text) == NULL
                             : !weir_selects(&input->selection, base.text))
            continue;
        if (input->is_new) {
            if (!listed->selected) status = note_as_old(input, listed, err);
        } else if (listed->selected || weir_ledger_next_alike(&input->ledger, listed->facts.node, NULL) == NULL) {
            listed->selected = true;
            if (weir_name_set_add(rotated, base.text) == WEIR_NO_NAME) status = weir_out_of_memory(err);
        }
    }
    return status;
}
