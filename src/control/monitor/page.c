/* The dashboard's files, which the assembler puts into the program. */
#include "control/routes.h"

#define EMBED(name, path) \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

EMBED(page_markup, WEIR_WEB_DIRECTORY "/index.html");
EMBED(page_style, WEIR_WEB_DIRECTORY "/style.css");
EMBED(page_icon, WEIR_WEB_DIRECTORY "/icon.svg");
EMBED(page_main, WEIR_WEB_DIRECTORY "/main.js");
EMBED(page_text, WEIR_WEB_DIRECTORY "/text.js");
EMBED(page_curves, WEIR_WEB_DIRECTORY "/curves.js");
EMBED(page_graph, WEIR_WEB_DIRECTORY "/graph.js");
EMBED(page_actions, WEIR_WEB_DIRECTORY "/actions.js");
EMBED(page_chart_library, WEIR_CHART_LIBRARY);

#define SCRIPT "text/javascript; charset=utf-8"

static const struct file {
    const char *name;
    const char *type;
    const char *text;
} files[] = {
    {"", "text/html; charset=utf-8", page_markup},
    {"style.css", "text/css; charset=utf-8", page_style},
    {"icon.svg", "image/svg+xml", page_icon},
    {"main.js", SCRIPT, page_main},
    {"text.js", SCRIPT, page_text},
    {"curves.js", SCRIPT, page_curves},
    {"graph.js", SCRIPT, page_graph},
    {"actions.js", SCRIPT, page_actions},
    {"chart.js", SCRIPT, page_chart_library},
};

void weir_answer_page(const weir_api_request *request, weir_api_response *response) {
    for (size_t i = 0; i < WEIR_LENGTH(files); i++) {
        if (!weir_string_is(request->id.data != NULL ? request->id : weir_text(""), files[i].name)) continue;
        response->content_type = files[i].type;
        weir_buf_append(&response->body, files[i].text, strlen(files[i].text));
        return;
    }
    weir_respond_error(response, 404, "the dashboard has no file %s", request->path);
}
