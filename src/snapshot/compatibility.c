#include "snapshot/compatibility.h"

#include "base/error.h"
#include "base/nearest.h"
#include "base/units.h"
#include "record/evolution.h"

const weir_operator_info *weir_saved_operator(const weir_manifest *saved, const weir_operator_info *declared) {
    const weir_operator_info *same = weir_manifest_find(saved, declared->uid);
    return same != NULL || declared->formerly == NULL ? same : weir_manifest_find(saved, declared->formerly);
}

const weir_state_info *weir_saved_state(const weir_operator_info *saved, const weir_state_info *declared) {
    const weir_state_info *same = weir_operator_state(saved, declared->name);
    return same != NULL || declared->formerly == NULL ? same : weir_operator_state(saved, declared->formerly);
}

typedef struct checker {
    const weir_snapshot *snapshot;
    const weir_manifest *declared;
    weir_restore_intent intent;
    weir_buf problems; /* Lines for the refusal. */
    weir_buf notes;    /* Lines for the log, each ending with a NUL. */
    size_t problem_count;
    weir_arena arena;
    const char *subject; /* What is being compared: "state 'x' of operator 'y'". */
} checker;

static const char *kept(checker *check, const char *text) {
    if (text == NULL) check->problems.failed = true;
    return text != NULL ? text : "";
}

#define WORDS(check, ...) kept(check, weir_arena_printf(&(check)->arena, __VA_ARGS__))

static void refuse(checker *check, const char *difference, const char *remedy) {
    weir_buf_printf(&check->problems, "\n  - %s: %s.\n    %s.", check->subject, difference, remedy);
    check->problem_count++;
}

static void note(checker *check, const char *difference) {
    weir_buf_printf(&check->notes, "%s: %s", check->subject, difference);
    weir_put_u8(&check->notes, 0);
}

/* Saved data that the job has no place for. `remedy` is a way to keep it. */
static void unclaimed(checker *check, const char *difference, const char *remedy) {
    if (check->intent.drop_unclaimed)
        note(check, WORDS(check, "%s; dropped, as -n asks", difference));
    else
        refuse(check, difference, WORDS(check, "%s. To drop it, run with -n", remedy));
}

static const char *as_c_string(checker *check, const char *text) {
    weir_buf literal = {0};
    for (; *text != '\0'; text++) weir_buf_printf(&literal, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    const char *words = WORDS(check, "\"%s\"", literal.size != 0 && !literal.failed ? (const char *)literal.data : "");
    weir_buf_destroy(&literal);
    return words;
}

static bool same_text(const char *a, const char *b) {
    return a == b || (a != NULL && b != NULL && strcmp(a, b) == 0);
}

static const char migration_remedy[] =
    "Put that back; or declare a state of a new name, and fill it from this one with "
    ".retired and .migrate, or run with -n to start it empty";

static void on_type_change(void *context, weir_change change, const char *words) {
    checker *check = context;
    if (change == WEIR_CHANGE_IMPOSSIBLE) {
        refuse(check, words, migration_remedy);
    } else if (change == WEIR_CHANGE_SAFE) {
        note(check, words);
    } else {
        const char *stop = strstr(words, ". ");
        unclaimed(check, WORDS(check, "%.*s", (int)(stop - words), words), stop + 2);
    }
}

static void on_key_change(void *context, weir_change change, const char *words) {
    checker *check = context;
    if (change != WEIR_CHANGE_SAFE) refuse(check, WORDS(check, "in its keys, %s", words), migration_remedy);
}

static const char *ttl_words(checker *check, const weir_state_info *state) {
    if (state->ttl == 0) return "none";
    return WORDS(check, "%s of %s time", weir_duration_text(state->ttl).text,
                 state->ttl_clock == WEIR_EVENT_TIME ? "event" : "processing");
}

static const char *type_words(checker *check, const weir_type *type) {
    return kept(check, weir_type_describe(type, &check->arena));
}

static void compare_states(checker *check, const weir_state_info *saved, const weir_state_info *declared) {
    if (strcmp(saved->name, declared->name) != 0) note(check, WORDS(check, "takes over state '%s'", saved->name));
    if (declared->retired && !saved->retired) note(check, "is retired, and goes through .migrate");
    if (saved->retired && !declared->retired)
        unclaimed(check, "it was retired and emptied, and the job uses it again",
                  "Restore a snapshot from before the migration, or migrate back into a state of a new name");
    if (saved->kind != declared->kind) {
        refuse(check,
               WORDS(check, "its kind was %s and is now %s", weir_state_kind_name(saved->kind),
                     weir_state_kind_name(declared->kind)),
               migration_remedy);
        return;
    }
    if (saved->key_type != NULL && !weir_keys_agree(saved->key_type, declared->key_type))
        refuse(check,
               WORDS(check, "the type of its keys was %s and is now %s", type_words(check, saved->key_type),
                     type_words(check, declared->key_type)),
               migration_remedy);
    else if (saved->key_type != NULL)
        weir_evolution_check(saved->key_type, declared->key_type, on_key_change, check);
    weir_evolution_check(saved->type, declared->type, on_type_change, check);
    const char *before = ttl_words(check, saved), *after = ttl_words(check, declared);
    if (strcmp(before, after) != 0) note(check, WORDS(check, "its TTL goes from %s to %s", before, after));
}

static bool is_spent(const checker *check, const weir_operator_info *saved) {
    return saved->is_sink && check->intent.is_spent != NULL && check->intent.is_spent(saved);
}

static void check_saved_state(checker *check, const weir_state_info *state, const weir_operator_info *saved,
                              const weir_operator_info *declared) {
    size_t claims = 0;
    weir_nearest nearest = {.wanted = state->name};
    for (uint32_t i = 0; i < declared->state_count; i++) {
        const weir_state_info *counterpart = weir_saved_state(saved, &declared->states[i]);
        claims += counterpart == state;
        if (counterpart == NULL) weir_nearest_offer(&nearest, declared->states[i].name);
    }
    check->subject = WORDS(check, "state '%s' of operator '%s'", state->name, declared->uid);
    if (claims > 1) refuse(check, "several states claim it, by name or by .formerly", "Give the new one another name");
    if (claims > 0 || state->retired || is_spent(check, saved)) return;
    /* Where -s goes with another input, what was known of the old one has no use. */
    bool moved = saved->identity != NULL && !same_text(saved->identity, declared->identity);
    if (moved && check->intent.named && !saved->is_sink) return;
    const char *remedy = "Declare it again";
    if (moved)
        remedy = WORDS(check, "It belongs to %s, so name that again", saved->identity);
    else if (nearest.best != NULL)
        remedy = WORDS(check, "The nearest new state is '%s': if it was renamed, declare that with .formerly = %s",
                       nearest.best, as_c_string(check, state->name));
    unclaimed(check, "the job no longer has it", remedy);
    if (nearest.best == NULL || saved->identity != NULL || check->intent.drop_unclaimed) return;
    /* So that following the advice does not lead to a second refusal. */
    check->subject = WORDS(check, "state '%s', if it takes over '%s'", nearest.best, state->name);
    compare_states(check, state, weir_operator_state(declared, nearest.best));
}

static bool keeps_keyed_data(const checker *check, const weir_operator_info *saved,
                             const weir_operator_info *declared) {
    if (!check->intent.drop_unclaimed) return true;
    for (uint32_t i = 0; i < declared->state_count; i++) {
        const weir_state_info *state = weir_saved_state(saved, &declared->states[i]);
        if (state != NULL && weir_state_is_keyed(state->kind)) return true;
    }
    return (saved->event_timers && declared->event_timers) || (saved->processing_timers && declared->processing_timers);
}

static void compare_keys(checker *check, const weir_operator_info *saved, const weir_operator_info *declared) {
    static const char otherwise[] = "put the key back; or re-key the state with `weir state dump` and `weir state "
                                    "load`; or give the operator a new uid and run with -n to start it empty";
    if (saved->key_type == NULL || declared->key_type == NULL || !keeps_keyed_data(check, saved, declared)) return;
    if (!weir_keys_agree(saved->key_type, declared->key_type)) {
        refuse(check,
               WORDS(check, "its key was %s (%s) and is now %s (%s)", saved->key, type_words(check, saved->key_type),
                     declared->key, type_words(check, declared->key_type)),
               WORDS(check, "Saved state would not be found, so %s", otherwise));
    } else if (saved->key != NULL && !same_text(saved->key, declared->key)) {
        const char *difference = WORDS(check, "its key was %s and is now %s", saved->key, declared->key);
        if (same_text(saved->key, declared->same_keys_as))
            note(check, WORDS(check, "%s, which the job says gives the same keys", difference));
        else
            refuse(check, difference,
                   WORDS(check, "If every record keeps its key, add .same_keys_as = %s to the key. If not, %s",
                         as_c_string(check, saved->key), otherwise));
    }
}

/* A saved name wins over .formerly, so a swap would go unheeded. Heeding it would swap again at each resume. */
static void refuse_swap(checker *check) {
    refuse(check, "it swaps names with another, by .formerly", "Rename in two upgrades, through a name that is free");
}

static bool swaps_state(const weir_operator_info *saved, const weir_operator_info *declared,
                        const weir_state_info *state) {
    const weir_state_info *former = state->formerly != NULL ? weir_operator_state(saved, state->formerly) : NULL;
    const weir_state_info *heir = former != NULL ? weir_operator_state(declared, former->name) : NULL;
    return former != weir_saved_state(saved, state) && heir != NULL && heir->formerly != NULL &&
           weir_operator_state(saved, heir->formerly) != NULL;
}

static bool swaps_uid(const weir_manifest *saved, const weir_manifest *declared, const weir_operator_info *info) {
    const weir_operator_info *former = info->formerly != NULL ? weir_manifest_find(saved, info->formerly) : NULL;
    const weir_operator_info *heir = former != NULL ? weir_manifest_find(declared, former->uid) : NULL;
    return former != weir_saved_operator(saved, info) && heir != NULL && heir->formerly != NULL &&
           weir_manifest_find(saved, heir->formerly) != NULL;
}

static void compare_operators(checker *check, const weir_operator_info *saved, const weir_operator_info *declared) {
    if (strcmp(saved->uid, declared->uid) != 0) note(check, WORDS(check, "takes over operator '%s'", saved->uid));
    if (!declared->is_sink && saved->identity != NULL && !same_text(saved->identity, declared->identity)) {
        const char *difference = WORDS(check, "it read %s and now reads %s", saved->identity,
                                       declared->identity != NULL ? declared->identity : "something else");
        if (check->intent.named)
            note(check, difference);
        else
            refuse(check, difference,
                   WORDS(check,
                         "Give the same input again. To carry the state on to the new one, add -s %s; to start "
                         "from nothing, use --fresh or another checkpoint directory",
                         check->snapshot->location));
    }
    compare_keys(check, saved, declared);
    if (saved->event_timers && !declared->event_timers)
        unclaimed(check, "nothing handles its event-time timers any more", "Set .on_event_time again");
    if (saved->processing_timers && !declared->processing_timers)
        unclaimed(check, "nothing handles its processing-time timers any more", "Set .on_processing_time again");
    for (uint32_t i = 0; i < saved->state_count; i++) check_saved_state(check, &saved->states[i], saved, declared);
    for (uint32_t i = 0; i < declared->state_count; i++) {
        const weir_state_info *state = &declared->states[i], *counterpart = weir_saved_state(saved, state);
        check->subject = WORDS(check, "state '%s' of operator '%s'", state->name, declared->uid);
        if (swaps_state(saved, declared, state)) refuse_swap(check);
        if (counterpart != NULL)
            compare_states(check, counterpart, state);
        else if (declared->identity == NULL && !state->retired)
            note(check, "is new");
    }
}

static bool has_state(const weir_operator_info *info) {
    return info->state_count != 0 || info->event_timers || info->processing_timers;
}

static void check_saved_operator(checker *check, const weir_operator_info *saved) {
    size_t claims = 0;
    weir_nearest nearest = {.wanted = saved->uid};
    for (size_t i = 0; i < check->declared->operators.count; i++) {
        const weir_operator_info *declared = &check->declared->operators.items[i];
        const weir_operator_info *counterpart = weir_saved_operator(check->snapshot->manifest, declared);
        claims += counterpart == saved;
        bool alike = declared->is_sink == saved->is_sink && (declared->identity == NULL) == (saved->identity == NULL);
        if (counterpart == NULL && alike && has_state(declared)) weir_nearest_offer(&nearest, declared->uid);
    }
    check->subject = WORDS(check, "operator '%s'", saved->uid);
    if (claims > 1) refuse(check, "several operators claim it, by uid or by .formerly", "Give the new one another uid");
    if (claims > 0 || !has_state(saved) || is_spent(check, saved)) return;
    const char *holdings = saved->state_count == 0 ? "timers" : "state ";
    for (uint32_t i = 0; i < saved->state_count; i++)
        holdings = WORDS(check, "%s%s'%s'", holdings, i != 0 ? ", " : "", saved->states[i].name);
    const char *remedy = "Give that uid to the operator that should have its state";
    if (saved->identity != NULL)
        remedy = WORDS(check, "It %s %s, so name that again", saved->is_sink ? "wrote" : "read", saved->identity);
    if (nearest.best != NULL && saved->identity == NULL)
        remedy = WORDS(check, "The nearest new uid is '%s': if it was renamed, give that operator .formerly = %s",
                       nearest.best, as_c_string(check, saved->uid));
    unclaimed(check, WORDS(check, "it holds %s, and the job has no such uid", holdings), remedy);
    if (nearest.best == NULL || saved->identity != NULL || check->intent.drop_unclaimed) return;
    /* So that following the advice does not lead to a second refusal. */
    check->subject = WORDS(check, "operator '%s'", nearest.best);
    compare_operators(check, saved, weir_manifest_find(check->declared, nearest.best));
}

static void compare_jobs(checker *check) {
    const weir_manifest *saved = check->snapshot->manifest;
    for (size_t i = 0; i < saved->operators.count; i++) check_saved_operator(check, &saved->operators.items[i]);
    for (size_t i = 0; i < check->declared->operators.count; i++) {
        const weir_operator_info *declared = &check->declared->operators.items[i];
        const weir_operator_info *counterpart = weir_saved_operator(saved, declared);
        check->subject = WORDS(check, "operator '%s'", declared->uid);
        if (swaps_uid(saved, check->declared, declared)) refuse_swap(check);
        if (counterpart != NULL)
            compare_operators(check, counterpart, declared);
        else if (has_state(declared) && !declared->is_sink)
            note(check, "is new, and starts with no state");
    }
}

/* A list too long for one error goes to the log, so that none of it is cut off. */
static weir_status refusal(const checker *check, const weir_logger *logger, weir_error *err) {
    const char *list = (const char *)check->problems.data;
    if (check->problems.size + strlen(check->snapshot->location) + 100 > sizeof err->message && logger->write != NULL) {
        logger->write(logger->context, list + 1);
        list = " see the list above";
    }
    return weir_fail(err, WEIR_REFUSED, "the job does not match %s, in %zu %s:%s", check->snapshot->location,
                     check->problem_count, check->problem_count == 1 ? "way" : "ways", list);
}

weir_status weir_check_restore(const weir_snapshot *snapshot, const weir_manifest *declared, weir_restore_intent intent,
                               const weir_logger *logger, weir_error *err) {
    checker check = {.snapshot = snapshot, .declared = declared, .intent = intent};
    compare_jobs(&check);
    weir_status status = WEIR_OK;
    if (check.problems.failed || check.notes.failed)
        status = weir_out_of_memory(err);
    else if (check.problem_count != 0)
        status = refusal(&check, logger, err);
    for (size_t at = 0; status == WEIR_OK && at < check.notes.size;) {
        const char *line = (const char *)check.notes.data + at;
        weir_say(logger, "%s", line);
        at += strlen(line) + 1;
    }
    weir_buf_destroy(&check.problems);
    weir_buf_destroy(&check.notes);
    weir_arena_destroy(&check.arena);
    return status;
}
