#include "connectors/input/successor.h"

#include <inttypes.h>

#include "base/error.h"
#include "connectors/input/generations.h"

static weir_status refuse(const weir_known_file *file, const char *path, weir_likeness likeness, weir_error *err) {
    if (likeness == WEIR_LENGTHENS_LINE)
        return weir_fail(err, WEIR_REFUSED,
                         "%s:%" PRId64 " had no line break and was read as a whole record, but has grown since.\n"
                         "To count it rightly, `weir rewind` to a snapshot from before it was read. To leave it as it "
                         "was counted, put a line break after the file's first %" PRId64 " bytes, and remove the rest "
                         "of that line",
                         path, file->mark.lines + 1, file->mark.offset);
    return weir_fail(err, WEIR_REFUSED,
                     "%s has changed within the %" PRId64 " bytes that were already read.\n"
                     "Put the earlier content back, and only append to it. Or, once: --read-as-new %s reads all of it "
                     "as new records, and --skip-file %s counts all that it holds now as read",
                     path, file->mark.offset, path, path);
}

weir_status weir_judge_successor(const weir_file_input *input, const weir_known_file *file, const char *moved_to,
                                 weir_listed_file *successor, weir_error *err) {
    if (file->mark.offset == 0 || weir_file_is_among(input, successor->name, input->options->new_files)) return WEIR_OK;
    weir_probe probe;
    weir_likeness likeness = WEIR_DIFFERS;
    weir_status status = weir_probe_open_listed(&probe, input, successor, err);
    bool edited =
        probe.first == (uint64_t)file->mark.first || (moved_to == NULL && weir_has_node(file, successor->facts));
    if (status == WEIR_OK) status = weir_probe_compare(&probe, &file->mark, true, &likeness, err);
    weir_probe_close(&probe);

    /* A log may well repeat a line of its last generation. */
    if (status == WEIR_OK && !edited && (moved_to == NULL || !weir_is_generation(moved_to, file->mark.name.data))) {
        status = weir_probe_open_listed(&probe, input, successor, err);
        if (status == WEIR_OK) status = weir_probe_shares_lines(&probe, &file->mark, &edited, err);
        weir_probe_close(&probe);
    }
    if (status != WEIR_OK || (!edited && likeness == WEIR_DIFFERS)) return status;
    successor->skip = weir_file_is_among(input, successor->name, input->options->skip_files);
    return successor->skip ? WEIR_OK : refuse(file, probe.path.text, likeness, err);
}
