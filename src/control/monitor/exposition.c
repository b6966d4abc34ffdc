#include "control/monitor/exposition.h"

#include <math.h>

#include "base/bytes.h"
#include "formats/utf8.h"

static void put_escaped(const char *text, bool is_quoted, weir_buf *out) {
    weir_buf valid = {0};
    weir_append_as_utf8(weir_text(text), &valid);
    for (size_t i = 0; i < valid.size; i++) {
        uint8_t byte = valid.data[i];
        if (byte == '\\' || byte == '\n' || (byte == '"' && is_quoted)) weir_put_u8(out, '\\');
        weir_put_u8(out, byte == '\n' ? 'n' : byte);
    }
    out->failed |= valid.failed;
    weir_buf_destroy(&valid);
}

void weir_expose_family(weir_exposition *to, const char *name, const char *help) {
    const char *ending = strrchr(name, '_');
    bool counts = ending != NULL && strcmp(ending, "_total") == 0;
    *to = (weir_exposition){to->out, name, help, counts ? "counter" : "gauge", false};
}

static void put_number(double value, weir_buf *out) {
    if (isfinite(value))
        weir_buf_printf(out, "%.15g", value);
    else
        weir_buf_printf(out, "%s", isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
}

/* `bound` is that of a bucket, or NULL. */
static void put_sample(weir_exposition *to, const char *suffix, const char *const *labels, const double *bound,
                       double value) {
    weir_buf *out = to->out;
    if (!to->has_header) {
        weir_buf_printf(out, "# HELP weir_%s ", to->name);
        put_escaped(to->help, false, out);
        weir_buf_printf(out, "\n# TYPE weir_%s %s\n", to->name, to->type);
        to->has_header = true;
    }
    weir_buf_printf(out, "weir_%s%s", to->name, suffix);
    char separator = '{';
    for (; labels != NULL && *labels != NULL; labels += 2, separator = ',') {
        weir_buf_printf(out, "%c%s=\"", separator, labels[0]);
        put_escaped(labels[1], true, out);
        weir_put_u8(out, '"');
    }
    if (bound != NULL) {
        weir_buf_printf(out, "%cle=\"", separator);
        put_number(*bound, out);
        weir_put_u8(out, '"');
    }
    weir_buf_printf(out, "%s ", separator == ',' || bound != NULL ? "}" : "");
    put_number(value, out);
    weir_put_u8(out, '\n');
}

void weir_expose(weir_exposition *to, const char *const *labels, double value) {
    put_sample(to, "", labels, NULL, value);
}

void weir_expose_meter(weir_exposition *to, const char *const *labels, const weir_meter *meter) {
    const weir_metric *metric = meter->metric;
    if (metric->kind != WEIR_METRIC_HISTOGRAM) {
        weir_expose(to, labels, meter->value);
        return;
    }
    to->type = "histogram";
    uint64_t count = 0;
    for (size_t i = 0; i <= metric->bound_count; i++) {
        double bound = i < metric->bound_count ? metric->bounds[i] : INFINITY;
        put_sample(to, "_bucket", labels, &bound, (double)(count += meter->buckets[i]));
    }
    put_sample(to, "_sum", labels, NULL, meter->value);
    put_sample(to, "_count", labels, NULL, (double)count);
}
