/* check.h: cmocka, and what most tests add to it. */
#ifndef WEIR_TESTS_CHECK_H
#define WEIR_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <weir/error.h>

/* For calls that take a weir_error: assert_ok(weir_thing(..., &err), &err). */
#define assert_ok(status, err) check_status(status, WEIR_OK, err, "", __FILE__, __LINE__)
#define assert_fails(status, expected, err, words) check_status(status, expected, err, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

void check_status(weir_status status, weir_status expected, const weir_error *err, const char *words, const char *file,
                  int line);
void check_contains(const char *text, const char *words, const char *file, int line);

/* The next of a seeded series of numbers, each below `bound`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);

#endif
