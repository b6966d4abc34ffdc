/* Output that waits in a checkpoint for Kafka. The suite `kafka` covers sending it. */
#include "connectors/kafka/pending.h"
#include "support/check.h"

/* Version 1: one message at time 5, with the key "k", a null value, and the header h=v. */
static const uint8_t stored_block[] = {1, 1, 9, 0x90, 6, 2, 'k', 0, 4, 1, 'h', 2, 'v'};
static const uint64_t stored_hash = 0x7279F1A93ECA7F33U;

static weir_error err;

static void add(weir_pending *pending, const char *value) {
    weir_buf messages = {0};
    weir_put_message(&messages, &(weir_message){.timestamp = -1, .value = weir_string_bytes(weir_text(value))});
    assert_ok(weir_pending_add(pending, weir_buf_bytes(&messages), &err), &err);
    weir_buf_destroy(&messages);
}

static void a_stored_block_gives_its_messages_and_the_position_that_markers_hold(WEIR_UNUSED void **state) {
    weir_pending pending = {0};
    weir_buf messages = {0};
    assert_ok(weir_pending_restore(&pending, (weir_bytes){stored_block, sizeof stored_block}, &err), &err);
    assert_int_equal(weir_pending_end(&pending).records, 1);
    assert_int_equal(weir_pending_end(&pending).hash, stored_hash);
    assert_ok(weir_block_open(&pending.blocks.items[0], &messages, &err), &err);
    weir_reader reader = weir_reader_of(weir_buf_bytes(&messages));
    weir_message message = weir_take_message(&reader);
    assert_int_equal(message.timestamp, 5);
    assert_true(weir_string_is(weir_bytes_string(message.key), "k"));
    assert_null(message.value.data);
    assert_true(weir_string_is(weir_bytes_string(message.headers), "\1h\2v"));
    weir_buf_destroy(&messages);
    weir_pending_destroy(&pending);
}

static void a_block_that_is_cut_or_of_another_version_is_refused(WEIR_UNUSED void **state) {
    weir_pending pending = {0};
    weir_buf messages = {0};
    assert_fails(weir_pending_restore(&pending, (weir_bytes){(const uint8_t *)"\2\1\1x", 4}, &err), WEIR_CORRUPT, &err,
                 "version");
    assert_ok(weir_pending_restore(&pending, (weir_bytes){stored_block, sizeof stored_block - 1}, &err), &err);
    assert_fails(weir_block_open(&pending.blocks.items[0], &messages, &err), WEIR_CORRUPT, &err, "damaged");
    weir_buf_destroy(&messages);
    weir_pending_destroy(&pending);
}

static void two_histories_of_one_length_have_different_positions(WEIR_UNUSED void **state) {
    weir_pending one = {0};
    weir_pending other = {0};
    add(&one, "a");
    add(&other, "b");
    assert_ok(weir_pending_take(&one, 1, NULL, &err), &err);
    add(&one, "same");
    add(&other, "same");
    assert_int_equal(weir_pending_end(&one).records, weir_pending_end(&other).records);
    assert_false(weir_position_equal(weir_pending_end(&one), weir_pending_end(&other)));
    weir_pending_destroy(&one);
    weir_pending_destroy(&other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_block_gives_its_messages_and_the_position_that_markers_hold),
        cmocka_unit_test(a_block_that_is_cut_or_of_another_version_is_refused),
        cmocka_unit_test(two_histories_of_one_length_have_different_positions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
