/* choice.h: one of a few words. */
#ifndef WEIR_BASE_CHOICE_H
#define WEIR_BASE_CHOICE_H

#include <weir/error.h>

/* The place of `text`, in any case, among `choices`, such as "heap|rocksdb". Fails with WEIR_USAGE. */
weir_status weir_choose(const char *choices, const char *text, int *index, weir_error *err);

#endif
