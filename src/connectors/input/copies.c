#include "connectors/input/copies.h"

#include "base/error.h"

/* Compressors write "a.csv.gz" beside "a.csv", and remove that only afterwards, if at all. */
static bool is_twin(const weir_known_file *file, const weir_known_file *known, const weir_probe *probe) {
    if (known->mark.gone) return false;
    if (weir_has_node(known, probe->facts)) return true;
    weir_string name = {file->mark.name.data, weir_unpacked_name_length(file->mark.name.data)};
    weir_string known_name = {known->mark.name.data, weir_unpacked_name_length(known->mark.name.data)};
    bool same_opening = probe->opening == (uint64_t)known->mark.opening || probe->opening == 0;
    return weir_string_equal(name, known_name) && !weir_string_equal(file->mark.name, known->mark.name) && same_opening;
}

static weir_status find_original(weir_file_input *input, const weir_known_file *file, const weir_probe *probe,
                                 weir_known_files *alike, weir_known_file **out, weir_likeness *likeness,
                                 weir_error *err) {
    weir_probe second;
    weir_status status = weir_probe_open(&second, input, file->mark.name.data, probe->facts, probe->fd, err);
    if (status == WEIR_OK) status = weir_probe_find(&second, alike, out, likeness, err);
    weir_probe_close(&second);
    return status;
}

static void take_over(weir_file_input *input, weir_known_file *file, weir_known_file *gone) {
    weir_file_mark mark = gone->mark;
    mark.name = file->mark.name;
    mark.turn = file->mark.turn;
    mark.node = file->mark.node;
    mark.gone = false;
    file->mark = mark;
    weir_ledger_index(&input->ledger, file);
    gone->mark.offset = gone->mark.first = 0;
    weir_say(&input->logger, "%s%s is %s again; what was read of it is not read twice", input->selection.root,
             mark.name.data, gone->mark.name.data);
}

static weir_status refuse(const weir_file_input *input, weir_known_file *file, const weir_known_file *original,
                          bool exact, weir_error *err) {
    const char *root = input->selection.root;
    const char *name = file->mark.name.data;
    if (weir_file_is_among(input, name, input->options->new_files)) return WEIR_OK;
    file->mark.skip = weir_file_is_among(input, name, input->options->skip_files);
    if (file->mark.skip) return WEIR_OK;
    return weir_fail(err, WEIR_REFUSED,
                     "%s%s %s %s%s, which was already read, so they would count twice.\n"
                     "To leave it out, pass --skip-file %s%s once. If its records are new, pass --read-as-new %s%s",
                     root, name, exact ? "holds a copy of the records of" : "starts with the same records as", root,
                     original->mark.name.data, root, name, root, name);
}

weir_status weir_check_for_copy(weir_file_input *input, weir_known_file *file, const weir_probe *probe,
                                weir_error *err) {
    weir_known_files alike = {0};
    weir_known_file *same_opening = NULL;
    bool is_kin = !weir_selects(&input->selection, file->mark.name.data);
    weir_status status = WEIR_OK;
    for (weir_known_file *known = NULL; status == WEIR_OK && !file->twin;) {
        known = weir_ledger_next_alike(&input->ledger, probe->first, known);
        if (known == NULL) break;
        uint64_t opening = (uint64_t)known->mark.opening;
        if (known->mark.offset == 0) {
            file->twin = file->foreign = is_kin && opening == probe->opening;
            continue;
        }
        file->twin = is_twin(file, known, probe);
        if (probe->opening != 0 ? opening == probe->opening : is_kin) same_opening = known;
        if ((opening == 0 || opening == probe->opening) && !weir_vector_push(&alike, known))
            status = weir_out_of_memory(err);
    }
    weir_known_file *original = NULL;
    weir_likeness likeness = WEIR_DIFFERS;
    if (status == WEIR_OK && !file->twin && alike.count != 0)
        status = find_original(input, file, probe, &alike, &original, &likeness, err);
    free(alike.items);
    if (status != WEIR_OK || file->twin) return status;

    if (original == NULL) return same_opening != NULL ? refuse(input, file, same_opening, false, err) : WEIR_OK;
    /* A backup that the input does not name, or the copy that rotation makes before it empties the file. */
    file->twin = is_kin && !original->mark.gone;
    if (file->twin) return WEIR_OK;
    if (likeness != WEIR_CONTINUES || !original->mark.gone || !weir_has_node(original, probe->facts))
        return refuse(input, file, original, true, err);
    take_over(input, file, original);
    return WEIR_OK;
}
