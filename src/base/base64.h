/* base64.h: bytes as text, in the standard alphabet of RFC 4648. */
#ifndef WEIR_BASE_BASE64_H
#define WEIR_BASE_BASE64_H

#include <weir/buffer.h>

void weir_base64_encode(weir_bytes bytes, weir_buf *out);
/* `to` has room for `text.size` bytes. The padding is optional. False if it is not Base64. */
bool weir_base64_decode(weir_string text, uint8_t *to, size_t *size);

#endif
