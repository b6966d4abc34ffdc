#include <weir/record.h>

const weir_type weir_type_boolean = {.kind = WEIR_KIND_BOOL, .name = "bool", .size = sizeof(bool)};
const weir_type weir_type_int32 = {.kind = WEIR_KIND_INT32, .name = "int32", .size = sizeof(int32_t)};
const weir_type weir_type_int64 = {.kind = WEIR_KIND_INT64, .name = "int64", .size = sizeof(int64_t)};
const weir_type weir_type_double = {.kind = WEIR_KIND_DOUBLE, .name = "double", .size = sizeof(double)};
const weir_type weir_type_decimal = {.kind = WEIR_KIND_DECIMAL, .name = "decimal", .size = sizeof(weir_decimal)};
const weir_type weir_type_time = {.kind = WEIR_KIND_TIME, .name = "time", .size = sizeof(weir_time)};
const weir_type weir_type_string = {.kind = WEIR_KIND_STRING, .name = "string", .size = sizeof(weir_string)};
const weir_type weir_type_bytes = {.kind = WEIR_KIND_BYTES, .name = "bytes", .size = sizeof(weir_bytes)};
