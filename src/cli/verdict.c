#include "cli/verdict.h"

#include <sys/wait.h>

#include "base/bytes.h"
#include "base/hash.h"

enum { STUCK_CRASHES_MAX = 4 };

static bool is_repeat(weir_crash_history *history, const char *place) {
    uint64_t hash = XXH3_64bits(place, strlen(place));
    for (size_t i = 0; i < WEIR_MIN(history->count, WEIR_LENGTH(history->places)); i++)
        if (history->places[i] == hash) return true;
    history->places[history->count++ % WEIR_LENGTH(history->places)] = hash;
    return false;
}

static weir_status judge_crash(const weir_attempt *attempt, const char *cause, weir_crash_history *history,
                               weir_error *err) {
    const char *place = attempt->has_crash_place ? attempt->crash_place : NULL;
    if (place != NULL && is_repeat(history, place))
        return weir_fail(err, WEIR_BAD_RECORD,
                         "the job crashed again (%s) in %s, so it is not restarted; fix the job and run the same "
                         "command, which goes on from the last checkpoint",
                         cause, place);
    uint64_t checkpoint = WEIR_MAX(attempt->stats.resumed_from, attempt->stats.last_checkpoint_id);
    history->stuck = checkpoint > history->checkpoint ? 1 : history->stuck + 1;
    history->checkpoint = WEIR_MAX(checkpoint, history->checkpoint);
    if (place != NULL) return weir_fail(err, WEIR_IO, "the job crashed (%s) in %s", cause, place);
    if (history->stuck < STUCK_CRASHES_MAX) return weir_fail(err, WEIR_IO, "the job crashed (%s)", cause);
    return weir_fail(err, WEIR_REFUSED,
                     "the job crashed (%s) %u times without reaching a new checkpoint, so it is not restarted; a "
                     "debugger shows where: gdb -ex 'set follow-fork-mode child' --args weir run ...",
                     cause, history->stuck);
}

weir_status weir_judge_attempt(const weir_attempt *attempt, int wait_status, weir_crash_history *history,
                               weir_error *err) {
    if (attempt->crash_signal != 0) return judge_crash(attempt, strsignal(attempt->crash_signal), history, err);
    if (attempt->has_outcome && (wait_status == 0 || WIFSIGNALED(wait_status) || attempt->outcome.status != WEIR_OK)) {
        *err = attempt->outcome;
        return err->status;
    }
    if (WIFEXITED(wait_status)) {
        weir_error cause;
        weir_fail(&cause, WEIR_IO, "it called exit(%d)", WEXITSTATUS(wait_status));
        return judge_crash(attempt, cause.message, history, err);
    }
    if (WTERMSIG(wait_status) != SIGKILL) return judge_crash(attempt, strsignal(WTERMSIG(wait_status)), history, err);
    return weir_fail(err, WEIR_IO,
                     "the job was killed (if for lack of memory, --state-backend rocksdb keeps state on disk)");
}
