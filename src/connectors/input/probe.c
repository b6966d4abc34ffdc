#include "connectors/input/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"

enum { PEEK_BYTES = 16 << 10 };

static weir_status take_prints(weir_probe *probe, weir_error *err) {
    weir_cutter *cutter = &probe->cutter;
    weir_status status = weir_cutter_pass_head(cutter, false, err);
    while (status == WEIR_OK && cutter->has_layout) {
        weir_bytes text = weir_buf_bytes(&cutter->ahead);
        probe->opening = weir_print_opening(text);
        probe->first = weir_print_line(&text, &probe->first_is_whole);
        probe->first_is_whole |= !cutter->dry;
        if (probe->opening != 0 || cutter->dry || cutter->ahead.size > WEIR_RECORD_TEXT_MAX) break;
        status = weir_cutter_read_ahead(cutter, PEEK_BYTES + cutter->ahead.size, err);
    }
    /* A header or a first record with no line break after it. Whether more will come is for the caller to judge. */
    if (status == WEIR_OK && !cutter->has_layout && !weir_inflow_is_cut_short(&cutter->inflow)) {
        weir_error unfinished;
        if (weir_cutter_pass_head(cutter, true, &unfinished) != WEIR_OK || !cutter->has_layout) return WEIR_OK;
        bool ended;
        probe->first = weir_print_line(&(weir_bytes){cutter->ahead.data, cutter->ahead.size}, &ended);
    }
    return status;
}

weir_status weir_probe_open(weir_probe *probe, const weir_file_input *input, const char *name, weir_file_facts facts,
                            int fd, weir_error *err) {
    weir_selection_path(&input->selection, name, &probe->path);
    probe->facts = facts;
    probe->first = probe->opening = 0;
    probe->first_is_whole = false;
    weir_origin origin = {.fd = fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1};
    weir_status status = WEIR_OK;
    if (fd < 0)
        status = weir_selection_open(&input->selection, name, &probe->facts, &origin, err);
    else if (origin.fd < 0 || !weir_facts_of(origin.fd, &probe->facts))
        status = weir_fail_errno(err, errno, "cannot open %s", probe->path.text);
    probe->fd = origin.fd;
    probe->cutter.inflow = (weir_inflow){0};
    probe->cutter.ahead = (weir_buf){0};
    if (status == WEIR_OK) status = weir_cutter_init(&probe->cutter, input->text, origin, probe->path.text, err);
    return status == WEIR_OK ? take_prints(probe, err) : status;
}

weir_status weir_probe_open_listed(weir_probe *probe, const weir_file_input *input, const weir_listed_file *listed,
                                   weir_error *err) {
    weir_status status = weir_probe_open(probe, input, listed->name, listed->facts, -1, err);
    if (status != WEIR_OK || probe->facts.node == listed->facts.node) return status;
    return weir_fail(err, WEIR_NOT_FOUND, "%s keeps being replaced", probe->path.text);
}

void weir_probe_close(weir_probe *probe) {
    weir_cutter_destroy(&probe->cutter);
    if (probe->fd >= 0) close(probe->fd);
    probe->fd = -1;
}

weir_status weir_probe_compare(weir_probe *probe, const weir_file_mark *known, bool thorough, weir_likeness *out,
                               weir_error *err) {
    weir_cutter *cutter = &probe->cutter;
    uint64_t offset = (uint64_t)known->offset;
    *out = WEIR_DIFFERS;
    weir_status status = thorough ? weir_cutter_skip_to(cutter, offset, err)
                                  : weir_cutter_jump_to(cutter, offset, (uint64_t)known->chain, err);
    if (status != WEIR_OK || cutter->digest.offset != offset) return status;
    if (weir_digest_value(&cutter->digest) != (uint64_t)known->digest) return WEIR_OK;
    cutter->lines = (uint64_t)known->lines;
    if (cutter->ahead.size == 0) status = weir_cutter_read_ahead(cutter, PEEK_BYTES, err);
    uint8_t next = cutter->ahead.size != 0 ? cutter->ahead.data[0] : '\n';
    *out = known->open_ended && next != '\n' && next != '\r' ? WEIR_LENGTHENS_LINE : WEIR_CONTINUES;
    return status;
}

static int by_offset(const void *a, const void *b) {
    int64_t left = (*(weir_known_file *const *)a)->mark.offset;
    int64_t right = (*(weir_known_file *const *)b)->mark.offset;
    return (left > right) - (left < right);
}

weir_status weir_probe_find(weir_probe *probe, weir_known_files *known, weir_known_file **out, weir_likeness *likeness,
                            weir_error *err) {
    *out = NULL;
    *likeness = WEIR_DIFFERS;
    if (known->count > 1) qsort(known->items, known->count, sizeof(weir_known_file *), by_offset);
    for (size_t i = 0; i < known->count; i++) {
        weir_likeness found;
        weir_status status = weir_probe_compare(probe, &known->items[i]->mark, true, &found, err);
        if (status != WEIR_OK) return status;
        if (probe->cutter.digest.offset < (uint64_t)known->items[i]->mark.offset) break;
        if (found == WEIR_DIFFERS) continue;
        *out = known->items[i];
        *likeness = found;
    }
    return WEIR_OK;
}

weir_status weir_probe_shares_lines(weir_probe *probe, const weir_file_mark *known, bool *out, weir_error *err) {
    weir_buf chunk = {0};
    weir_status status = WEIR_OK;
    *out = false;
    for (bool at_end = false, more = true; more && status == WEIR_OK && !*out;) {
        weir_bytes text;
        chunk.size = 0;
        status = weir_cutter_next(&probe->cutter, at_end, &chunk, &text, err);
        more = !at_end;
        at_end = text.size == 0;
        for (bool ended; text.size != 0 && !*out;) {
            int64_t print = (int64_t)weir_print_line(&text, &ended);
            *out = print != 0 && (print == known->first || print == known->last);
        }
    }
    weir_buf_destroy(&chunk);
    return status;
}

bool weir_file_is_among(const weir_file_input *input, const char *name, weir_settings list) {
    weir_path path;
    weir_selection_path(&input->selection, name, &path);
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].value, path.text) == 0 || strcmp(list.items[i].value, name) == 0) return true;
    return false;
}

size_t weir_unpacked_name_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot != NULL && (strcmp(dot, ".gz") == 0 || strcmp(dot, ".zst") == 0) ? (size_t)(dot - name) : strlen(name);
}

bool weir_has_node(const weir_known_file *file, weir_file_facts facts) {
    return facts.node != 0 && facts.node == (uint64_t)file->mark.node;
}

weir_file_facts weir_known_facts(const weir_known_file *file) {
    const weir_file_mark *mark = &file->mark;
    return (weir_file_facts){(uint64_t)mark->node, (uint64_t)mark->stamp, (uint64_t)mark->size, file->quiet_since};
}

void weir_known_file_update(weir_known_file *file, weir_file_facts facts) {
    if ((uint64_t)file->mark.node != facts.node) weir_known_file_let_go(file);
    if ((uint64_t)file->mark.stamp != facts.stamp || file->quiet_since == 0) {
        weir_clock clock = weir_system_clock();
        weir_time now = weir_clock_now(&clock);
        file->quiet_since = WEIR_MIN(facts.modified, now);
    }
    file->mark.node = (int64_t)facts.node;
    file->mark.stamp = (int64_t)facts.stamp;
    file->mark.size = (int64_t)facts.size;
}
