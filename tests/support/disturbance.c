#include "support/disturbance.h"

void disturb(weir_test *test, uint64_t *seed) {
    uint64_t choice = random_below(seed, 5);
    if (choice == 0) weir_test_checkpoint(test);
    if (choice == 1) weir_test_savepoint(test);
    assert_running(test);
    if (choice == 2) weir_test_restore(test, .parallelism = 1 + (uint32_t)random_below(seed, 5));
    assert_running(test);
}
