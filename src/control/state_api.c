/* One key's state. It is a POST, so that keys stay out of the logs of proxies. */
#include "base/error.h"
#include "control/routes.h"
#include "formats/exact_json.h"

void weir_answer_state(const weir_api_request *request, weir_api_response *response) {
    const char *words[WEIR_KEY_WORDS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < request->body.elements.count && count < WEIR_KEY_WORDS_MAX; i++) {
        const weir_element *element = &request->body.elements.items[i];
        if (strcmp(element->name, "key") == 0) words[count++] = element->text;
    }
    const char *uid = weir_document_text(&request->body, "operator");
    weir_buf lines = {0};
    weir_error err;
    weir_run *run = weir_job_hold(request->job);
    weir_status status = run == NULL ? weir_fail(&err, WEIR_REFUSED,
                                                 "the job is not running at the moment; ask its checkpoint directory")
                                     : weir_run_look_up(run, *uid != '\0' ? uid : NULL, words, count, &lines, &err);
    weir_job_release(request->job);
    if (status == WEIR_OK || status == WEIR_NOT_FOUND) {
        weir_put_literal(&response->body, "{\"lines\":");
        weir_exact_json_write(WEIR_TYPE(string), &(weir_string){(const char *)lines.data, lines.size}, &response->body);
        weir_put_u8(&response->body, '}');
    } else {
        weir_respond_failure(response, &err);
    }
    weir_buf_destroy(&lines);
}
