/* A known file is "loose" if its name no longer has its stamp. Each loose file is looked for among the listed files
 * that no other has claimed: under its name, under its node, and then by content. What nobody claims is new. */
#include "connectors/input/scan.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "connectors/input/generations.h"
#include "connectors/input/queue.h"
#include "connectors/input/successor.h"

/* A followed file is compared in full again once this many times the last comparison's duration has passed. */
enum { VERIFY_PAUSE_FACTOR = 100 };

typedef struct scan {
    weir_file_input *input;
    weir_known_files loose;
    WEIR_VECTOR(weir_listed_file *) unclaimed; /* By node. */
    weir_newcomers newcomers;
    weir_name_set rotated;
    weir_probe probe;
} scan;

static int by_node(const void *a, const void *b) {
    uint64_t left = (*(weir_listed_file *const *)a)->facts.node;
    uint64_t right = (*(weir_listed_file *const *)b)->facts.node;
    return (left > right) - (left < right);
}

static bool is_settled(const scan *self, const weir_known_file *file, const weir_listed_file *listed, int64_t now_ns) {
    return listed != NULL && !listed->claimed && listed->facts.stamp == (uint64_t)file->mark.stamp &&
           !self->input->is_new && !(file->unverified && now_ns >= file->verify_at_ns);
}

/* A file of which nothing was read may be what a begun one has become, so it is judged anew when any of those is loose.
 */
static bool sort_out(scan *self) {
    weir_file_input *input = self->input;
    weir_known_files *files = &input->ledger.files;
    int64_t now_ns = weir_monotonic_ns();
    for (int begun = 1; begun >= 0; begun--) {
        bool doubt = self->loose.count != 0;
        for (size_t i = 0; i < files->count; i++) {
            weir_known_file *file = files->items[i];
            if (file->mark.gone || (file->mark.offset != 0) != begun) continue;
            weir_listed_file *listed = weir_listing_find(&input->listing, file->mark.name.data);
            bool is_open = file->twin ? !file->foreign : file->mark.turn != 0 || file->mark.held;
            file->loose = !is_settled(self, file, listed, now_ns) || (doubt && is_open);
            if (!file->loose) {
                listed->claimed = true;
                weir_known_file_update(file, listed->facts);
            } else if (file->twin) {
                file->mark.gone = true;
            } else if (!weir_vector_push(&self->loose, file)) {
                return false;
            }
        }
    }
    for (size_t i = 0; i < input->listing.files.count; i++) {
        weir_listed_file *listed = &input->listing.files.items[i];
        if (!listed->claimed && !weir_vector_push(&self->unclaimed, listed)) return false;
    }
    if (self->unclaimed.count > 1)
        qsort(self->unclaimed.items, self->unclaimed.count, sizeof(weir_listed_file *), by_node);
    return true;
}

static weir_listed_file *unclaimed_named(const scan *self, const char *name) {
    weir_listed_file *listed = weir_listing_find(&self->input->listing, name);
    return listed != NULL && !listed->claimed ? listed : NULL;
}

static weir_listed_file *under_its_name(const scan *self, const weir_known_file *file) {
    return unclaimed_named(self, file->mark.name.data);
}

static weir_listed_file *under_its_node(const scan *self, const weir_known_file *file) {
    weir_listed_file wanted = {.facts.node = (uint64_t)file->mark.node};
    if (wanted.facts.node == 0 || self->unclaimed.count == 0) return NULL;
    weir_listed_file *listed = under_its_name(self, file);
    if (listed != NULL && listed->facts.node == wanted.facts.node) return listed;
    weir_listed_file **found = bsearch(&(weir_listed_file *){&wanted}, self->unclaimed.items, self->unclaimed.count,
                                       sizeof(weir_listed_file *), by_node);
    return found != NULL && !(*found)->claimed ? *found : NULL;
}

/* For a file of which something was read, the name goes first: an editor may rename it to a backup and write it anew.
 */
static weir_listed_file *under_a_new_name(const scan *self, const weir_known_file *file) {
    weir_listed_file *listed = under_its_node(self, file);
    return listed != under_its_name(self, file) ? listed : NULL;
}

/* For one of which nothing was read, no content can show that the name has passed to a successor. */
static weir_listed_file *renamed_within_input(const scan *self, const weir_known_file *file) {
    weir_listed_file *listed = under_its_node(self, file);
    return listed != NULL && listed->selected ? listed : NULL;
}

/* Nothing but its name tells what became of a file that was compressed before any of it was read. */
static weir_listed_file *under_a_packed_name(const scan *self, const weir_known_file *file) {
    static const char *const endings[] = {".gz", ".zst"};
    weir_listed_file *listed = NULL;
    for (size_t i = 0; i < WEIR_LENGTH(endings) && listed == NULL; i++) {
        weir_path name;
        snprintf(name.text, sizeof name.text, "%s%s", file->mark.name.data, endings[i]);
        listed = unclaimed_named(self, name.text);
    }
    return listed;
}

static weir_status claim(scan *self, weir_known_file *file, weir_listed_file *listed, bool has_more, weir_error *err) {
    weir_file_mark *mark = &file->mark;
    weir_listed_file *successor = under_its_name(self, file);
    if (successor != NULL && successor != listed) {
        weir_status status = weir_judge_successor(self->input, file, listed->name, successor, err);
        if (status != WEIR_OK) return status;
    }
    const char *former_name = weir_arena_text(&self->input->listing.names, mark->name);
    if (former_name == NULL || !weir_known_file_rename(file, listed->name)) return weir_out_of_memory(err);
    weir_path base;
    if (strcmp(listed->name, former_name) != 0 && weir_is_generation(listed->name, former_name) &&
        weir_base_of(listed->name, &base) && weir_name_set_add(&self->rotated, base.text) == WEIR_NO_NAME)
        return weir_out_of_memory(err);
    weir_known_file_update(file, listed->facts);
    listed->claimed = true;
    file->loose = file->adrift = false;
    if (!has_more || mark->turn != 0) return WEIR_OK;
    mark->grows |= mark->offset != 0 && !mark->open_ended;
    return weir_vector_push(&self->newcomers, (weir_newcomer){file, former_name}) ? WEIR_OK : weir_out_of_memory(err);
}

/* A file that cannot be read as this input's records is no known file. If it is selected, its own turn reports it. */
static weir_status unless_unreadable(weir_status status) {
    return status == WEIR_REFUSED ? WEIR_OK : status;
}

static weir_status try_claim(scan *self, weir_known_file *file, weir_listed_file *listed, weir_error *err) {
    if (!file->loose || listed == NULL) return WEIR_OK;
    bool same_node = weir_has_node(file, listed->facts);
    if (file->mark.offset == 0)
        return same_node || !self->input->is_new ? claim(self, file, listed, true, err) : WEIR_OK;

    int64_t started_ns = weir_monotonic_ns();
    if (same_node && listed->facts.size > (uint64_t)file->mark.size && started_ns < file->verify_at_ns) {
        /* Only the text before the offset is compared for now: a file that was emptied and filled again fails that. */
        file->unverified = true;
        return claim(self, file, listed, true, err);
    }
    weir_likeness likeness = WEIR_DIFFERS;
    weir_status status = weir_probe_open_listed(&self->probe, self->input, listed, err);
    if (status == WEIR_OK) status = weir_probe_compare(&self->probe, &file->mark, true, &likeness, err);
    bool has_more = self->probe.cutter.ahead.size != 0;
    weir_probe_close(&self->probe);
    if (status != WEIR_OK || likeness != WEIR_CONTINUES) return unless_unreadable(status);
    int64_t ended_ns = weir_monotonic_ns();
    file->verify_at_ns = ended_ns + (ended_ns - started_ns) * VERIFY_PAUSE_FACTOR;
    file->unverified = false;
    return claim(self, file, listed, has_more, err);
}

/* Whether `probe`, which is another node under another name, may be what became of `file`, rather than a copy that
 * was delivered after the file was taken away: compression makes a new node, as do rotation by copying, and any move
 * between objects or file systems. */
static bool may_descend(const scan *self, const weir_known_file *file, const weir_listed_file *listed) {
    return weir_probe_is_packed(&self->probe) || listed->facts.node == 0 || !listed->selected ||
           under_its_node(self, file) != NULL || weir_is_generation(listed->name, file->mark.name.data) ||
           weir_unpacked_name_length(file->mark.name.data) != file->mark.name.size;
}

static weir_status claim_by_content(scan *self, weir_listed_file *listed, weir_error *err) {
    weir_known_files alike = {0};
    weir_status status = weir_probe_open_listed(&self->probe, self->input, listed, err);
    for (weir_known_file *file = NULL; status == WEIR_OK;) {
        file = weir_ledger_next_alike(&self->input->ledger, self->probe.first, file);
        if (file == NULL) break;
        if (file->loose && may_descend(self, file, listed) && !weir_vector_push(&alike, file))
            status = weir_out_of_memory(err);
    }
    weir_known_file *found = NULL;
    weir_likeness likeness = WEIR_DIFFERS;
    if (status == WEIR_OK) status = weir_probe_find(&self->probe, &alike, &found, &likeness, err);
    weir_probe_close(&self->probe);
    free(alike.items);
    if (status != WEIR_OK) return listed->selected || status == WEIR_NO_MEMORY ? unless_unreadable(status) : WEIR_OK;
    if (likeness != WEIR_CONTINUES) return WEIR_OK;
    found->unverified = false;
    return claim(self, found, listed, true, err);
}

typedef weir_listed_file *place_finder(const scan *self, const weir_known_file *file);

/* Tries each place for all the loose files that were `begun`, or all that were not, before the next place. */
static weir_status claim_in_places(scan *self, bool begun, place_finder *const *places, weir_error *err) {
    weir_status status = WEIR_OK;
    for (; *places != NULL; places++) {
        for (size_t i = 0; i < self->loose.count && status == WEIR_OK; i++) {
            weir_known_file *file = self->loose.items[i];
            if (file->loose && (file->mark.offset != 0) == begun)
                status = try_claim(self, file, (*places)(self, file), err);
        }
    }
    return status;
}

static weir_status claim_begun(scan *self, weir_error *err) {
    static place_finder *const places[] = {under_its_name, under_a_new_name, under_a_packed_name, NULL};
    weir_status status = claim_in_places(self, true, places, err);
    bool any_left = false;
    for (size_t i = 0; i < self->loose.count; i++)
        any_left |= self->loose.items[i]->loose && self->loose.items[i]->mark.offset != 0;
    for (size_t i = 0; i < self->unclaimed.count && any_left && status == WEIR_OK; i++)
        if (!self->unclaimed.items[i]->claimed) status = claim_by_content(self, self->unclaimed.items[i], err);
    return status;
}

static void forget(weir_known_file *file) {
    weir_known_file_let_go(file);
    file->mark.gone = true;
    file->mark.turn = 0;
    file->mark.held = file->loose = file->adrift = false;
}

static weir_status claim_unbegun(scan *self, weir_error *err) {
    static place_finder *const places[] = {renamed_within_input, under_its_name, under_a_new_name, under_a_packed_name,
                                           NULL};
    for (size_t i = 0; i < self->loose.count; i++) {
        weir_known_file *file = self->loose.items[i];
        if (!file->loose || file->mark.offset != 0) continue;
        const weir_listed_file *listed = weir_listing_find(&self->input->listing, file->mark.name.data);
        bool was_begun = listed != NULL && listed->claimed && weir_has_node(file, listed->facts);
        /* Nothing says which generation it has become, but it is among those that are about to be entered. */
        weir_path base;
        (void)weir_base_of(file->mark.name.data, &base);
        if (was_begun || (!file->mark.skip && weir_name_set_find(&self->rotated, base.text) != WEIR_NO_NAME))
            forget(file);
    }
    return claim_in_places(self, false, places, err);
}

/* The file is nowhere in the input. */
static weir_status take_leave(scan *self, weir_known_file *file, weir_error *err) {
    weir_file_input *input = self->input;
    weir_file_mark *mark = &file->mark;
    weir_listed_file *successor = under_its_node(self, file);
    bool rewritten = successor != NULL;
    if (!rewritten) successor = under_its_name(self, file);
    if (successor != NULL && !file->adrift) {
        weir_status status = weir_judge_successor(input, file, NULL, successor, err);
        if (status != WEIR_OK) return status;
    }
    weir_file_facts facts;
    if (!rewritten && file->fd >= 0 && weir_facts_of(file->fd, &facts) &&
        (mark->turn != 0 || facts.size > (uint64_t)mark->size || (mark->held && !file->adrift))) {
        file->adrift = true;
        file->loose = false;
        bool queued = mark->turn != 0 || weir_vector_push(&self->newcomers, (weir_newcomer){file, mark->name.data});
        return queued ? WEIR_OK : weir_out_of_memory(err);
    }
    if (file->adrift && weir_has_writer(file->fd)) return WEIR_OK;

    bool unread = (mark->turn != 0 || mark->held) && mark->size != 0;
    bool excused = weir_file_is_among(input, mark->name.data, input->options->skip_files) ||
                   weir_file_is_among(input, mark->name.data, input->options->new_files);
    if (unread && !excused && !input->is_new) {
        const char *root = input->selection.root;
        return weir_fail(err, WEIR_REFUSED,
                         "%s%s was taken away before all of it was read (%" PRId64 " lines were).\n"
                         "Put it back, or give up the rest of it with --skip-file %s%s",
                         root, mark->name.data, mark->lines, root, mark->name.data);
    }
    if (unread) weir_say(&input->logger, "leaving %s unread after line %" PRId64, mark->name.data, mark->lines);
    forget(file);
    return WEIR_OK;
}

static weir_status enter(scan *self, const weir_listed_file *listed, weir_error *err) {
    weir_file_mark mark = {.name = weir_text(listed->name), .skip = listed->skip};
    weir_known_file *file = weir_ledger_add(&self->input->ledger, &mark);
    if (file == NULL) return weir_out_of_memory(err);
    weir_known_file_update(file, listed->facts);
    return weir_vector_push(&self->newcomers, (weir_newcomer){file, listed->name}) ? WEIR_OK : weir_out_of_memory(err);
}

weir_status weir_scan(weir_file_input *input, weir_known_files *queue, weir_error *err) {
    scan self = {.input = input};
    queue->count = 0;
    weir_status status = weir_listing_take(&input->listing, &input->selection, err);
    if (status == WEIR_OK && !sort_out(&self)) status = weir_out_of_memory(err);
    if (status == WEIR_OK) status = claim_begun(&self, err);
    if (status == WEIR_OK) status = weir_select_generations(input, &self.rotated, err);
    if (status == WEIR_OK) status = claim_unbegun(&self, err);
    for (size_t i = 0; i < self.loose.count && status == WEIR_OK; i++)
        if (self.loose.items[i]->loose) status = take_leave(&self, self.loose.items[i], err);
    for (size_t i = 0; i < input->listing.files.count && status == WEIR_OK; i++) {
        const weir_listed_file *listed = &input->listing.files.items[i];
        if (listed->selected && !listed->claimed) status = enter(&self, listed, err);
    }
    /* Also after a failure, because a file that was claimed looks settled from now on. */
    bool changed = input->is_new || self.loose.count + self.newcomers.count != 0;
    input->ledger.dirty |= changed;
    if ((changed && !weir_ledger_tidy(&input->ledger)) ||
        !weir_line_up(&input->ledger, &self.newcomers, &self.rotated, queue))
        status = weir_out_of_memory(err);
    if (status == WEIR_OK) input->is_new = false;
    weir_name_set_destroy(&self.rotated);
    free(self.loose.items);
    free(self.unclaimed.items);
    free(self.newcomers.items);
    return status;
}
