#include "storage/fence.h"

#include <stdio.h>

#include "base/bytes.h"

weir_bytes weir_fence_raise(weir_fence *fence) {
    snprintf(fence->text, sizeof fence->text, "%s\n%s", weir_this_holder().text, weir_token_new().text);
    return weir_string_bytes(weir_text(fence->text));
}

weir_status weir_fence_check(const weir_fence *fence, weir_storage *storage, weir_error *err) {
    if (fence->text[0] == '\0') return WEIR_OK;
    weir_buf stored = {0};
    weir_status status = storage->ops->read(storage, WEIR_WRITER_FILE, 0, sizeof fence->text, &stored, err);
    weir_string text = weir_bytes_string(weir_buf_bytes(&stored));
    if (status == WEIR_NOT_FOUND) {
        status = weir_fail(err, WEIR_REFUSED,
                           "%s/" WEIR_WRITER_FILE " is gone, so this job no longer holds that "
                           "directory; check that nothing else is deleting its files, then run the job again",
                           storage->location);
    } else if (status == WEIR_OK && !weir_string_is(text, fence->text)) {
        weir_string holder = weir_text("another process");
        if (text.size != 0) weir_string_split(&text, '\n', &holder);
        status = weir_fail(err, WEIR_REFUSED,
                           "%s was taken over by " WEIR_STRING_FORMAT ", which carries on from its "
                           "latest checkpoint; run one instance of a job at a time",
                           storage->location, WEIR_STRING_ARGS(holder));
    }
    weir_buf_destroy(&stored);
    return status;
}
