#include "formats/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"

struct weir_transcoder {
    iconv_t converter;
};

weir_status weir_transcoder_new(const char *encoding, weir_transcoder **out, weir_error *err) {
    *out = NULL;
    if (encoding == NULL || strcasecmp(encoding, "utf-8") == 0 || strcasecmp(encoding, "utf8") == 0) return WEIR_OK;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return weir_fail(err, WEIR_USAGE,
                         "--encoding '%s' is unknown; `iconv -l` lists names such as windows-1252 and utf-16",
                         encoding);
    *out = malloc(sizeof **out);
    if (*out == NULL) {
        iconv_close(converter);
        return weir_out_of_memory(err);
    }
    (*out)->converter = converter;
    return WEIR_OK;
}

void weir_transcoder_free(weir_transcoder *transcoder) {
    if (transcoder != NULL) iconv_close(transcoder->converter);
    free(transcoder);
}

weir_status weir_transcode(weir_transcoder *transcoder, weir_bytes *in, weir_buf *out, weir_error *err) {
    while (in->size > 0) {
        size_t room = in->size * 2 + 64;
        char *to = (char *)weir_buf_reserve(out, room);
        if (to == NULL) return weir_out_of_memory(err);
        char *from = (char *)in->data;
        size_t result = iconv(transcoder->converter, &from, &in->size, &to, &room);
        in->data = (const uint8_t *)from;
        out->size = (size_t)((uint8_t *)to - out->data);
        if (result != (size_t)-1 || errno == EINVAL) break;
        if (errno != E2BIG)
            return weir_fail(err, WEIR_REFUSED, "the byte 0x%02X is not text in this encoding; check --encoding",
                             in->data[0]);
    }
    return WEIR_OK;
}
