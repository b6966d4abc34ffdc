#include "cli/state/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"
#include "formats/json_tree.h"
#include "formats/utf8.h"

enum { READ_SIZE = 256 << 10, LINE_SIZE_MAX = 1 << 30 };

static weir_status check_start(const char *path, const weir_buf *text, weir_error *err) {
    if (text->size < 2) return WEIR_OK;
    const uint8_t *start = text->data;
    if (start[0] == 0x1F && start[1] == 0x8B)
        return weir_fail(err, WEIR_REFUSED, "%s is compressed; pipe it through `gunzip -c`, and give - as the file",
                         path);
    if (start[0] >= 0xFE || start[0] == 0 || start[1] == 0)
        return weir_fail(err, WEIR_REFUSED,
                         "%s is UTF-16 or UTF-32; convert it to UTF-8, as `iconv -f UTF-16 -t UTF-8` does", path);
    return WEIR_OK;
}

static weir_status read_lines(int file, const char *path, weir_buf *text, weir_line_visitor *visit, void *context,
                              weir_error *err) {
    uint64_t number = 0;
    for (bool ended = false; !ended;) {
        size_t searched = text->size, start = 0;
        if (searched > LINE_SIZE_MAX)
            return weir_fail(err, WEIR_REFUSED,
                             "%s:%" PRIu64 ": a line is at most 1 GiB; spread a list or map over several", path,
                             number + 1);
        uint8_t *room = weir_buf_reserve(text, READ_SIZE + WEIR_JSON_PADDING);
        if (room == NULL) return weir_out_of_memory(err);
        ssize_t got = read(file, room, READ_SIZE);
        if (got < 0) return weir_fail_errno(err, errno, "cannot read %s", path);
        ended = got == 0;
        if (ended) room[got++] = '\n';
        text->size += (size_t)got;
        if (number == 0 && check_start(path, text, err) != WEIR_OK) return err->status;
        for (const uint8_t *end; (end = memchr(text->data + searched, '\n', text->size - searched)) != NULL;
             start = searched) {
            searched = (size_t)(end + 1 - text->data);
            weir_string line =
                weir_string_trim(weir_without_mark((weir_string){(const char *)text->data + start, searched - start}));
            number++;
            if (line.size != 0 && visit(context, number, line, err) != WEIR_OK) return err->status;
        }
        text->size -= start;
        if (start != 0) memmove(text->data, text->data + start, text->size);
    }
    return WEIR_OK;
}

weir_status weir_each_line(const char *path, weir_line_visitor *visit, void *context, weir_error *err) {
    bool is_standard = strcmp(path, "-") == 0;
    int file = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return weir_fail_errno(err, errno, "cannot open %s", path);
    weir_buf text = {0};
    weir_status status = read_lines(file, is_standard ? "standard input" : path, &text, visit, context, err);
    weir_buf_destroy(&text);
    if (!is_standard) close(file);
    return status;
}
