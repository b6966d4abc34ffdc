#include "connectors/endpoint.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "connectors/input/cutter.h"
#include "connectors/input/probe.h"
#include "connectors/input/sources.h"
#include "connectors/kafka/kafka.h"
#include "connectors/location.h"
#include "connectors/output/sinks.h"

/* A redirected file can be read again, unless somebody has already taken its start. */
static bool stdin_is_a_file(void) {
    struct stat info;
    return fstat(STDIN_FILENO, &info) == 0 && S_ISREG(info.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
}

/* Its type bits, or 0 if it is not there. */
static mode_t type_of(const char *location) {
    struct stat info;
    return !weir_is_uri(location) && stat(location, &info) == 0 ? info.st_mode & S_IFMT : 0;
}

static bool is_stream(mode_t type) {
    return type != 0 && !S_ISREG(type) && !S_ISDIR(type);
}

weir_status weir_bind_input(const weir_endpoint *endpoint, weir_arena *arena, weir_source *source, weir_error *err) {
    if (weir_starts_with(endpoint->location, WEIR_KAFKA_SCHEME))
        return weir_kafka_bind_input(endpoint, arena, source, err);
    const char *location = weir_without_file_scheme(endpoint->location);
    weir_text_input *input = weir_arena_zeroed(arena, 1, sizeof *input);
    if (input == NULL) return weir_out_of_memory(err);
    *input =
        (weir_text_input){.endpoint = endpoint, .convention = weir_convention_new(endpoint, arena), .identity = "-"};
    if (input->convention == NULL) return weir_out_of_memory(err);
    weir_status status =
        weir_input_format_new(&input->convention->options, endpoint->name, endpoint->type, arena, &input->format, err);
    if (status != WEIR_OK) return status;

    bool standard = strcmp(location, "-") == 0;
    mode_t type = standard ? 0 : type_of(location);
    if (standard ? !stdin_is_a_file() : is_stream(type)) {
        weir_read_stream(source);
    } else {
        weir_read_files(source);
        source->parallel = endpoint->options->any_order && !standard;
        if (!standard) status = weir_resolve_location(location, !S_ISDIR(type), arena, &input->identity, err);
    }
    source->endless = endpoint->options->follow;
    weir_decode_chunks(source, input);
    source->identity = input->identity;
    return status;
}

static weir_format_kind output_kind(const weir_endpoint *endpoint, bool is_file) {
    const weir_format_options *options = &endpoint->options->format;
    weir_format_kind kind = is_file ? weir_format_of_path(endpoint->location) : WEIR_FORMAT_AUTO;
    if (kind == WEIR_FORMAT_AUTO && strcmp(endpoint->name, "rejects") == 0) kind = WEIR_FORMAT_JSONL;
    if (kind == WEIR_FORMAT_AUTO) kind = options->output != WEIR_FORMAT_AUTO ? options->output : options->input;
    if (kind == WEIR_FORMAT_AUTO && endpoint->input_location != NULL)
        kind = weir_format_of_path(endpoint->input_location);
    return kind != WEIR_FORMAT_AUTO ? kind : WEIR_FORMAT_CSV;
}

static weir_status check_file_name(const char *location, weir_error *err) {
    if (weir_is_uri(location))
        return weir_fail(err, WEIR_USAGE, "%s cannot be appended to; name a directory there, ending with a slash",
                         location);
    if (weir_unpacked_name_length(location) != strlen(location))
        return weir_fail(err, WEIR_USAGE, "Weir does not compress its output; leave the last ending off %s", location);
    return WEIR_OK;
}

weir_status weir_bind_output(const weir_endpoint *endpoint, weir_arena *arena, weir_sink *sink, weir_error *err) {
    if (weir_starts_with(endpoint->location, WEIR_KAFKA_SCHEME))
        return weir_kafka_bind_output(endpoint, arena, sink, err);
    const char *location = weir_without_file_scheme(endpoint->location);
    if (*location == '\0') return weir_fail(err, WEIR_USAGE, "the path of output '%s' is empty", endpoint->name);
    bool is_rejects = strcmp(endpoint->name, "rejects") == 0;
    int fd = strcmp(location, "-") == 0 || strcmp(location, "/dev/stdout") == 0 ? STDOUT_FILENO
             : strcmp(location, "/dev/stderr") == 0                             ? STDERR_FILENO
                                                                                : -1;
    mode_t type = type_of(location);
    bool named_as_file = weir_format_of_path(location) != WEIR_FORMAT_AUTO || (is_rejects && !weir_is_uri(location));
    bool is_file = type != 0 ? !S_ISDIR(type) : named_as_file && location[strlen(location) - 1] != '/';

    weir_text_output *output = weir_arena_zeroed(arena, 1, sizeof *output);
    if (output == NULL) return weir_out_of_memory(err);
    weir_format_kind kind = output_kind(endpoint, is_file);
    *output = (weir_text_output){.endpoint = endpoint, .location = location, .fd = fd};
    weir_status status =
        weir_output_format_new(&endpoint->options->format, kind, endpoint->type, arena, &output->format, err);
    if (status != WEIR_OK) return status;

    if (fd >= 0 || is_stream(type)) {
        weir_write_stream(sink);
    } else {
        output->extension = is_file ? "" : weir_format_extension(kind);
        if (is_file) status = check_file_name(location, err);
        if (status == WEIR_OK) status = weir_resolve_location(location, false, arena, &output->location, err);
        if (status == WEIR_OK) status = weir_write_files(sink, output, arena, err);
        sink->single = is_file || is_rejects;
    }
    sink->type = endpoint->type;
    sink->encode = weir_encode_text;
    sink->identity = output->location;
    sink->config = output;
    return status;
}
