/* A known file is "loose" if its name no longer has its stamp. Each loose file is looked for among the listed files
 * that no other has claimed: under its node, under its name, and then by content. What nobody claims is new. */
#include "connectors/input/scan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"

/* A followed file is compared in full again once this many times the last comparison's duration has passed. */
enum { VERIFY_PAUSE_FACTOR = 100 };

typedef struct newcomer {
    weir_known_file *file;
    const char *sorts_as;
    bool known;
    bool rotated; /* A generation of `sorts_as` that came and went between two scans. */
    weir_time modified;
} newcomer;

typedef struct scan {
    weir_file_input *input;
    weir_known_files loose;
    WEIR_VECTOR(weir_listed_file *) unclaimed; /* By node. */
    WEIR_VECTOR(newcomer) newcomers;           /* Those that need a turn. */
    weir_probe probe;
} scan;

static int by_node(const void *a, const void *b) {
    uint64_t left = (*(weir_listed_file *const *)a)->facts.node;
    uint64_t right = (*(weir_listed_file *const *)b)->facts.node;
    return (left > right) - (left < right);
}

static bool is_settled(const scan *self, const weir_known_file *file, const weir_listed_file *listed, int64_t now_ns) {
    return listed != NULL && !listed->claimed && listed->facts.stamp == (uint64_t)file->mark.stamp &&
           !self->input->moved && !(file->unverified && now_ns >= file->verify_at_ns);
}

static bool sort_out(scan *self) {
    weir_file_input *input = self->input;
    weir_known_files *files = &input->ledger.files;
    int64_t now_ns = weir_monotonic_ns();
    /* Twins come last: they are judged anew whenever the files that they stand beside may have changed. */
    for (int twins = 0; twins <= 1; twins++) {
        for (size_t i = 0; i < files->count; i++) {
            weir_known_file *file = files->items[i];
            if (file->mark.gone || file->twin != twins) continue;
            weir_listed_file *listed = weir_listing_find(&input->listing, file->mark.name.data);
            file->loose = !is_settled(self, file, listed, now_ns) || (twins && self->loose.count != 0);
            if (!file->loose) {
                listed->claimed = true;
                weir_known_file_update(file, listed->facts);
            } else if (twins) {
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

/* "app.csv.1" and "app.csv-20240501.gz" are generations of "app.csv". */
static bool is_generation(const char *name, weir_string of) {
    size_t length = weir_unpacked_name_length(name);
    if (length <= of.size + 1 || memcmp(name, of.data, of.size) != 0) return false;
    return of.size + strspn(name + of.size, "0123456789.-_") >= length && !isdigit((unsigned char)name[of.size]);
}

/* A file may be rotated several times between two scans. The generations after the known one were never seen. */
static void select_later_generations(scan *self, const char *former_name, const weir_listed_file *rotated) {
    const weir_listing *listing = &self->input->listing;
    weir_string former = weir_text(former_name);
    if (!is_generation(rotated->name, former)) return;
    weir_listed_file *listed = listing->files.items + (rotated - listing->files.items);
    while (listed != listing->files.items && strncmp(listed[-1].name, former.data, former.size) == 0) listed--;
    for (; listed != listing->files.items + listing->files.count; listed++) {
        if (strncmp(listed->name, former.data, former.size) != 0) break;
        if (!is_generation(listed->name, former) || listed->facts.modified < rotated->facts.modified) continue;
        listed->selected = true;
        listed->sorts_as = former_name;
    }
}

static weir_status claim(scan *self, weir_known_file *file, weir_listed_file *listed, bool has_more, weir_error *err) {
    weir_file_mark *mark = &file->mark;
    const char *former_name = weir_arena_text(&self->input->listing.names, mark->name);
    if (former_name == NULL || !weir_known_file_rename(file, listed->name)) return weir_out_of_memory(err);
    select_later_generations(self, former_name, listed);
    weir_known_file_update(file, listed->facts);
    listed->claimed = true;
    file->loose = file->adrift = false;
    if (!has_more || mark->turn != 0) return WEIR_OK;
    mark->grows |= mark->offset != 0 && !mark->open_ended;
    return weir_vector_push(&self->newcomers, (newcomer){file, former_name, .known = true}) ? WEIR_OK
                                                                                            : weir_out_of_memory(err);
}

/* A file that cannot be read as this input's records is no known file. If it is selected, its own turn reports it. */
static weir_status unless_unreadable(weir_status status) {
    return status == WEIR_REFUSED ? WEIR_OK : status;
}

static weir_status open_listed(scan *self, const weir_listed_file *listed, weir_error *err) {
    weir_status status = weir_probe_open(&self->probe, self->input, listed->name, listed->facts, -1, err);
    if (status == WEIR_OK && self->probe.facts.node != listed->facts.node)
        return weir_fail(err, WEIR_NOT_FOUND, "%s keeps being replaced", self->probe.path.text);
    return status;
}

static weir_status compare(scan *self, const weir_known_file *file, const weir_listed_file *listed,
                           weir_likeness *likeness, bool *has_more, weir_error *err) {
    *likeness = WEIR_DIFFERS;
    weir_status status = open_listed(self, listed, err);
    if (status == WEIR_OK) status = weir_probe_compare(&self->probe, &file->mark, true, likeness, err);
    *has_more = self->probe.cutter.ahead.size != 0;
    weir_probe_close(&self->probe);
    return status;
}

static weir_status try_claim(scan *self, weir_known_file *file, weir_listed_file *listed, weir_error *err) {
    if (!file->loose || listed == NULL) return WEIR_OK;
    bool same_node = listed->facts.node != 0 && listed->facts.node == (uint64_t)file->mark.node;
    if (file->mark.offset == 0)
        return same_node || !self->input->moved ? claim(self, file, listed, true, err) : WEIR_OK;

    int64_t started_ns = weir_monotonic_ns();
    if (same_node && listed->facts.size > (uint64_t)file->mark.size && started_ns < file->verify_at_ns) {
        /* Only the text before the offset is compared for now: a file that was emptied and filled again fails that. */
        file->unverified = true;
        return claim(self, file, listed, true, err);
    }
    weir_likeness likeness;
    bool has_more;
    weir_status status = unless_unreadable(compare(self, file, listed, &likeness, &has_more, err));
    if (status != WEIR_OK || likeness != WEIR_CONTINUES) return status;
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
           under_its_node(self, file) != NULL || is_generation(listed->name, file->mark.name) ||
           weir_unpacked_name_length(file->mark.name.data) != file->mark.name.size;
}

static weir_status claim_by_content(scan *self, weir_listed_file *listed, weir_error *err) {
    weir_known_files alike = {0};
    weir_status status = open_listed(self, listed, err);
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

static weir_status claim_all(scan *self, weir_error *err) {
    weir_listed_file *(*const places[])(const scan *, const weir_known_file *) = {under_its_node, under_its_name,
                                                                                  under_a_packed_name};
    weir_status status = WEIR_OK;
    for (size_t place = 0; place < WEIR_LENGTH(places); place++) {
        for (size_t i = 0; i < self->loose.count && status == WEIR_OK; i++) {
            weir_known_file *file = self->loose.items[i];
            if (file->loose) status = try_claim(self, file, places[place](self, file), err);
        }
    }
    bool any_left = false;
    for (size_t i = 0; i < self->loose.count; i++) any_left |= self->loose.items[i]->loose;
    for (size_t i = 0; i < self->unclaimed.count && any_left && status == WEIR_OK; i++)
        if (!self->unclaimed.items[i]->claimed) status = claim_by_content(self, self->unclaimed.items[i], err);
    return status;
}

/* `listed` stands where the known file stood, and does not continue it. Is that an edit, or another file? */
static weir_status judge_successor(scan *self, const weir_known_file *file, weir_listed_file *listed, weir_error *err) {
    const weir_file_input *input = self->input;
    if (weir_file_is_among(input, listed->name, input->options->new_files)) return WEIR_OK;
    bool edited = listed->facts.node != 0 && listed->facts.node == (uint64_t)file->mark.node;
    weir_likeness likeness;
    bool has_more;
    weir_status status = compare(self, file, listed, &likeness, &has_more, err);
    if (status == WEIR_OK && !edited) {
        status = open_listed(self, listed, err);
        if (status == WEIR_OK) status = weir_probe_shares_lines(&self->probe, &file->mark, &edited, err);
        weir_probe_close(&self->probe);
    }
    if (status != WEIR_OK || (!edited && likeness == WEIR_DIFFERS)) return status;
    listed->skip = weir_file_is_among(input, listed->name, input->options->skip_files);
    if (listed->skip) return WEIR_OK;

    const char *path = self->probe.path.text;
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

/* The file is nowhere in the input. */
static weir_status take_leave(scan *self, weir_known_file *file, weir_error *err) {
    weir_file_input *input = self->input;
    weir_file_mark *mark = &file->mark;
    weir_listed_file *successor = under_its_node(self, file);
    bool rewritten = successor != NULL;
    weir_file_facts facts;
    if (!rewritten && file->fd >= 0 && weir_facts_of(file->fd, &facts) &&
        (mark->turn != 0 || facts.size > (uint64_t)mark->size || (mark->held && !file->adrift))) {
        file->adrift = true;
        file->loose = false;
        bool queued =
            mark->turn != 0 || weir_vector_push(&self->newcomers, (newcomer){file, mark->name.data, .known = true});
        return queued ? WEIR_OK : weir_out_of_memory(err);
    }
    if (file->adrift && weir_has_writer(file->fd)) return WEIR_OK;

    if (!rewritten) successor = under_its_name(self, file);
    if (successor != NULL && mark->offset != 0) {
        weir_status status = judge_successor(self, file, successor, err);
        if (status != WEIR_OK) return status;
    }
    bool unread = (mark->turn != 0 || mark->held) && mark->size != 0;
    bool excused = weir_file_is_among(input, mark->name.data, input->options->skip_files) ||
                   weir_file_is_among(input, mark->name.data, input->options->new_files);
    if (unread && !excused && !input->moved) {
        const char *root = input->selection.root;
        return weir_fail(err, WEIR_REFUSED,
                         "%s%s was taken away before all of it was read (%" PRId64 " lines were).\n"
                         "Put it back, or give up the rest of it with --skip-file %s%s",
                         root, mark->name.data, mark->lines, root, mark->name.data);
    }
    if (unread) weir_say(&input->logger, "leaving %s unread after line %" PRId64, mark->name.data, mark->lines);
    weir_known_file_let_go(file);
    mark->gone = true;
    mark->turn = 0;
    mark->held = file->loose = file->adrift = false;
    return WEIR_OK;
}

static weir_status enter(scan *self, const weir_listed_file *listed, weir_error *err) {
    weir_file_mark mark = {.name = weir_text(listed->name), .skip = listed->skip};
    weir_known_file *file = weir_ledger_add(&self->input->ledger, &mark);
    if (file == NULL) return weir_out_of_memory(err);
    weir_known_file_update(file, listed->facts);
    bool rotated = listed->sorts_as != NULL;
    newcomer entry = {file, rotated ? listed->sorts_as : listed->name, false, rotated, listed->facts.modified};
    return weir_vector_push(&self->newcomers, entry) ? WEIR_OK : weir_out_of_memory(err);
}

/* By name. Of the generations of one name, the known one comes first, and the one that has the name now comes last. */
static int by_reading_order(const void *first, const void *second) {
    const newcomer *a = first;
    const newcomer *b = second;
    int order = strcmp(a->sorts_as, b->sorts_as);
    if (order == 0) order = b->known - a->known;
    if (order == 0) order = b->rotated - a->rotated;
    if (order == 0) order = (a->modified > b->modified) - (a->modified < b->modified);
    return order != 0 ? order : strcmp(b->file->mark.name.data, a->file->mark.name.data);
}

static int by_turn(const void *a, const void *b) {
    int64_t left = (*(weir_known_file *const *)a)->mark.turn;
    int64_t right = (*(weir_known_file *const *)b)->mark.turn;
    return (left > right) - (left < right);
}

static bool line_up(scan *self, weir_known_files *queue) {
    const weir_known_files *files = &self->input->ledger.files;
    int64_t turn = 0;
    for (size_t i = 0; i < files->count; i++) turn = WEIR_MAX(turn, files->items[i]->mark.turn);
    if (self->newcomers.count > 1)
        qsort(self->newcomers.items, self->newcomers.count, sizeof(newcomer), by_reading_order);
    for (size_t i = 0; i < self->newcomers.count; i++) self->newcomers.items[i].file->mark.turn = ++turn;

    if (self->loose.count + self->newcomers.count != 0) {
        self->input->ledger.dirty = true;
        if (!weir_ledger_tidy(&self->input->ledger)) return false;
    }
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i]->mark.turn != 0 && !weir_vector_push(queue, files->items[i])) return false;
    if (queue->count > 1) qsort(queue->items, queue->count, sizeof(weir_known_file *), by_turn);
    return true;
}

weir_status weir_scan(weir_file_input *input, weir_known_files *queue, weir_error *err) {
    scan self = {.input = input};
    queue->count = 0;
    weir_status status = weir_listing_take(&input->listing, &input->selection, err);
    if (status == WEIR_OK && !sort_out(&self)) status = weir_out_of_memory(err);
    if (status == WEIR_OK) status = claim_all(&self, err);
    for (size_t i = 0; i < self.loose.count && status == WEIR_OK; i++)
        if (self.loose.items[i]->loose) status = take_leave(&self, self.loose.items[i], err);
    for (size_t i = 0; i < input->listing.files.count && status == WEIR_OK; i++) {
        const weir_listed_file *listed = &input->listing.files.items[i];
        if (listed->selected && !listed->claimed) status = enter(&self, listed, err);
    }
    /* Also after a failure, because a file that was claimed looks settled from now on. */
    if (!line_up(&self, queue)) status = weir_out_of_memory(err);
    if (status == WEIR_OK) input->moved = false;
    free(self.loose.items);
    free(self.unclaimed.items);
    free(self.newcomers.items);
    return status;
}
