/* A known file is "loose" if its name no longer has its stamp. Each loose file is looked for among the listed files
 * that no other has claimed: under its name, under its node, and then by content. What nobody claims is new. */
#include "connectors/input/scan.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "connectors/input/successor.h"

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
            file->loose =
                !is_settled(self, file, listed, now_ns) || (twins && !file->foreign && self->loose.count != 0);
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

/* An editor may rename a file to a backup and write it anew, so the name goes first. For a file of which nothing was
 * read, no content can show that the name has passed to a successor instead. */
static weir_listed_file *first_choice(const scan *self, const weir_known_file *file) {
    weir_listed_file *renamed = file->mark.offset == 0 ? under_its_node(self, file) : NULL;
    bool is_input = renamed != NULL && (renamed->selected || weir_is_generation(renamed->name, file->mark.name));
    return is_input ? renamed : under_its_name(self, file);
}

/* Only where that is not what `first_choice` has tried. */
static weir_listed_file *under_a_new_name(const scan *self, const weir_known_file *file) {
    weir_listed_file *listed = under_its_node(self, file);
    return listed != under_its_name(self, file) ? listed : NULL;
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

/* A file may be rotated several times between two scans. The generations after the known one were never seen. */
static void select_later_generations(scan *self, const char *former_name, const weir_listed_file *rotated) {
    const weir_listing *listing = &self->input->listing;
    weir_string former = weir_text(former_name);
    if (!weir_is_generation(rotated->name, former)) return;
    weir_listed_file *listed = listing->files.items + (rotated - listing->files.items);
    while (listed != listing->files.items && strncmp(listed[-1].name, former.data, former.size) == 0) listed--;
    for (; listed != listing->files.items + listing->files.count; listed++) {
        if (strncmp(listed->name, former.data, former.size) != 0) break;
        if (!weir_is_generation(listed->name, former) || listed->facts.modified < rotated->facts.modified) continue;
        listed->selected = true;
        listed->sorts_as = former_name;
    }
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

static weir_status try_claim(scan *self, weir_known_file *file, weir_listed_file *listed, weir_error *err) {
    if (!file->loose || listed == NULL) return WEIR_OK;
    bool same_node = weir_has_node(file, listed->facts);
    if (file->mark.offset == 0)
        return same_node || !self->input->moved ? claim(self, file, listed, true, err) : WEIR_OK;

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
           under_its_node(self, file) != NULL || weir_is_generation(listed->name, file->mark.name) ||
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

static weir_status claim_all(scan *self, weir_error *err) {
    weir_listed_file *(*const places[])(const scan *, const weir_known_file *) = {first_choice, under_a_new_name,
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
        bool queued =
            mark->turn != 0 || weir_vector_push(&self->newcomers, (newcomer){file, mark->name.data, .known = true});
        return queued ? WEIR_OK : weir_out_of_memory(err);
    }
    if (file->adrift && weir_has_writer(file->fd)) return WEIR_OK;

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
