/* Runs the answers recorded from Flink against Weir: conformance [--state-backend NAME] [--memory BYTES] DIR
 * A case passes if it does so undisturbed, and with a snapshot, a crash and a restore at seeded points. */
#include <dirent.h>
#include <stdio.h>

#include "base/hash.h"
#include "vectors.h"

/* To support another file, write its vector_format and list it here. */
static const vector_format *const FORMATS[] = {
    &state_format, &return_expired_format, &timer_format, &operator_state_format, &key_group_format, &window_format,
};

enum { LINES_PER_RESTORE = 6, PARALLELISM_MAX = 3 };

typedef struct tally {
    const char *backend;
    uint64_t memory_bytes;
    int passed;
    int failed;
} tally;

static uint64_t draw(trial *run, uint64_t bound) {
    return weir_mix(run->seed++) % bound;
}

static void maybe_restore(trial *run) {
    if (run->seed == 0 || run->test == NULL || draw(run, LINES_PER_RESTORE) != 0) return;
    bool saved =
        draw(run, 4) == 0 && !run->reads_expired ? weir_test_savepoint(run->test) : weir_test_checkpoint(run->test);
    if (saved) weir_test_restore(run->test, .parallelism = (uint32_t)draw(run, PARALLELISM_MAX) + 1);
}

/* What went wrong, or NULL. */
static const char *run_line(const vector_format *format, trial *run, const vector_line *line) {
    run->result.count = 0;
    if (format->restorable) maybe_restore(run);
    if (!format->step(run, line)) return "no such operation";
    if (run->test != NULL && weir_test_error(run->test) != NULL) return weir_test_error(run->test);
    if (line->expected == NULL || strcmp(line->expected, "?") == 0) return NULL;
    const char *result = run->result.count == 0 ? "-" : run->result.items[0];
    for (size_t i = 1; i < run->result.count; i++)
        result = weir_arena_printf(&run->arena, "%s %s", result, run->result.items[i]);
    if (strcmp(result, line->expected) == 0) return NULL;
    return weir_arena_printf(&run->arena, "expected %s, got %s", line->expected, result);
}

static bool run_trial(const vector_format *format, trial run) {
    const char *problem = NULL;
    bool restoring = run.seed != 0;
    if (format->start != NULL) format->start(&run);
    for (size_t i = 0; problem == NULL && i < run.vectors->lines.count; i++) {
        const vector_line *line = &run.vectors->lines.items[i];
        problem = run_line(format, &run, line);
        if (problem != NULL)
            printf("%s:%d: case %s%s: %s: %s\n", format->file, line->number, run.vectors->header.words.items[1],
                   restoring ? ", with restores" : "", line->text, problem);
    }
    weir_test_free(run.test);
    weir_arena_destroy(&run.arena);
    free((void *)run.result.items);
    return problem == NULL;
}

static void finish_case(const vector_format *format, vector_case *vectors, tally *all) {
    if (vectors->lines.count != 0) {
        weir_string name = weir_text(vectors->header.text);
        uint64_t seed = weir_hash((weir_bytes){(const uint8_t *)name.data, name.size}) >> 1 | 1;
        trial plain = {.vectors = vectors, .backend = all->backend, .memory_bytes = all->memory_bytes},
              restored = plain;
        restored.seed = seed;
        bool passed = run_trial(format, plain) && (!format->restorable || run_trial(format, restored));
        *(passed ? &all->passed : &all->failed) += 1;
    }
    for (size_t i = 0; i < vectors->lines.count; i++) free((void *)vectors->lines.items[i].words.items);
    free(vectors->lines.items);
    free((void *)vectors->header.words.items);
    *vectors = (vector_case){0};
}

static vector_line parse_line(const char *text, int number, weir_arena *arena) {
    const char *arrow = strstr(text, " => ");
    weir_string rest = {text, arrow != NULL ? (size_t)(arrow - text) : strlen(text)};
    vector_line line = {.number = number, .text = weir_arena_text(arena, rest)};
    if (arrow != NULL) line.expected = weir_arena_text(arena, weir_text(arrow + strlen(" => ")));
    for (weir_string word; weir_string_split(&rest, ' ', &word);)
        if (!weir_vector_push(&line.words, weir_arena_text(arena, word))) abort();
    return line;
}

static void run_file(const vector_format *format, FILE *file, tally *all) {
    weir_arena arena = {0};
    vector_case vectors = {0};
    char *text = NULL;
    size_t capacity = 0;
    for (int number = 1; getline(&text, &capacity, file) >= 0; number++) {
        text[strcspn(text, "\r\n")] = '\0';
        if (text[0] == '\0' || text[0] == '#') continue;
        vector_line line = parse_line(text, number, &arena);
        bool is_header = line_is(&line, "case") && line.words.count > 1;
        if (is_header) {
            finish_case(format, &vectors, all);
            vectors.header = line;
        } else if (vectors.header.text == NULL) {
            printf("%s:%d: this line is in no case\n", format->file, number);
            all->failed++;
            free((void *)line.words.items);
        } else if (format->applies != NULL && !format->applies(&line)) {
            free((void *)line.words.items);
        } else if (!weir_vector_push(&vectors.lines, line)) {
            abort();
        }
    }
    finish_case(format, &vectors, all);
    free(text);
    weir_arena_destroy(&arena);
}

static void run_entry(const char *directory, const char *name, tally *all) {
    const char *suffix = strrchr(name, '.');
    if (suffix == NULL || strcmp(suffix, ".txt") != 0) return;
    for (size_t i = 0; i < sizeof FORMATS / sizeof FORMATS[0]; i++) {
        if (strcmp(FORMATS[i]->file, name) != 0) continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", directory, name);
        FILE *file = fopen(path, "r");
        if (file == NULL) {
            perror(path);
            all->failed++;
            return;
        }
        run_file(FORMATS[i], file, all);
        fclose(file);
        return;
    }
    printf("%s: not supported\n", name);
}

int main(int argc, char **argv) {
    tally all = {.backend = "heap"};
    const char *directory = NULL;
    int directories = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--state-backend") == 0 && i + 1 < argc) {
            all.backend = argv[++i];
        } else if (strcmp(argv[i], "--memory") == 0 && i + 1 < argc) {
            all.memory_bytes = strtoull(argv[++i], NULL, 10);
        } else {
            directory = argv[i];
            directories++;
        }
    }
    if (directories != 1) {
        fputs("usage: conformance [--state-backend heap|rocksdb] [--memory BYTES] DIR\n", stderr);
        return 2;
    }
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0) {
        perror(directory);
        return 2;
    }
    for (int i = 0; i < count; i++) {
        run_entry(directory, entries[i]->d_name, &all);
        free(entries[i]);
    }
    free((void *)entries);
    if (all.passed + all.failed == 0) printf("%s holds no case to run\n", directory);
    printf("%d passed, %d failed\n", all.passed, all.failed);
    return all.failed != 0 || all.passed == 0;
}
