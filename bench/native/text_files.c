/* Writes the input of the file scenarios, and sums up their output.
 * Usage: text_files csv|jsonl RECORDS KEYS > INPUT
 *        text_files check PART... */
#include "workload.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int write_input(bool json, uint64_t records, uint32_t keys) {
    if (!json) puts("user_id,amount,timestamp");
    for (uint64_t index = 0; index < records; index++) {
        workload_transaction tx = workload_make(index, keys, WORKLOAD_UNIFORM);
        printf(json ? "{\"user_id\":\"%s\",\"amount\":%u.%02u,\"timestamp\":%" PRId64 "}\n"
                    : "%s,%u.%02u,%" PRId64 "\n",
               tx.user.text, tx.cents / 100, tx.cents % 100, tx.time);
    }
    return fflush(stdout) != 0 || ferror(stdout);
}

/* A result is a user, a total and a time, in either format. Returns false for a header. */
static bool digest_line(char *line, uint64_t *digest) {
    const char *values[3] = {"", "", ""};
    bool json = line[0] == '{';
    const char *separators = json ? "{}\":, \n" : ",\n";
    char *rest = line;
    for (size_t i = 0; i < 3; i++) {
        if (json) strtok_r(rest, separators, &rest); /* The field's name. */
        const char *value = strtok_r(rest, separators, &rest);
        if (value) values[i] = value;
    }
    if (!values[0][0] || strcmp(values[0], "user_id") == 0) return false;
    *digest = workload_digest(workload_tag(values[0], strlen(values[0])), workload_cents(strtod(values[1], NULL)),
                              strtoll(values[2], NULL, 10));
    return true;
}

static int check_output(char **paths) {
    uint64_t results = 0;
    uint64_t checksum = 0;
    for (; *paths; paths++) {
        FILE *part = fopen(*paths, "r");
        if (!part) {
            perror(*paths);
            return 1;
        }
        char line[256];
        uint64_t digest = 0;
        while (fgets(line, sizeof line, part)) {
            if (!digest_line(line, &digest)) continue;
            results++;
            checksum += digest;
        }
        fclose(part);
    }
    printf("{\"results\": %" PRIu64 ", \"checksum\": \"%" PRIu64 "\"}\n", results, checksum);
    return 0;
}

int main(int argc, char **argv) {
    if (argc >= 2 && strcmp(argv[1], "check") == 0) return check_output(argv + 2);
    if (argc != 4) {
        fputs("usage: text_files csv|jsonl RECORDS KEYS, or text_files check PART...\n", stderr);
        return 2;
    }
    return write_input(strcmp(argv[1], "jsonl") == 0, strtoull(argv[2], NULL, 10),
                       (uint32_t)strtoul(argv[3], NULL, 10));
}
