/* keygroups.txt. Weir deals groups to subtasks as Flink does, but places keys by XXH3, so those lines do not apply. */
#include "base/key.h"
#include "vectors.h"

static bool applies(const vector_line *line) {
    return !line_is(line, "string") && !line_is(line, "int") && !line_is(line, "long");
}

static bool step(trial *run, const vector_line *line) {
    uint32_t groups = (uint32_t)option_number(run, "max_parallelism");
    uint32_t parallelism = (uint32_t)option_number(run, "parallelism");
    uint32_t operand = (uint32_t)line_number_at(line, 1);
    if (line_is(line, "default_max")) {
        add_word(run, "%u", weir_default_key_groups(operand));
    } else if (line_is(line, "subtask") && groups != 0) {
        add_word(run, "%u", weir_group_owner(operand, groups, parallelism));
    } else if (line_is(line, "range") && parallelism != 0) {
        weir_group_range range = weir_groups_of(operand, groups, parallelism);
        add_word(run, "%u %u", range.first, range.end - 1);
    } else {
        return false;
    }
    return true;
}

const vector_format key_group_format = {"keygroups.txt", NULL, step, applies, false};
