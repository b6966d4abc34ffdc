#include "control/access.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "base/base64.h"

static const char *after_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Its time does not tell how much of a guess was right. */
static bool is_secret(const char *secret, const char *guess) {
    size_t size = strlen(secret), guess_size = strlen(guess);
    volatile unsigned difference = size != guess_size;
    for (size_t i = 0; i < guess_size; i++) difference |= (unsigned char)(guess[i] ^ secret[i % size]);
    return difference == 0;
}

/* Programs send it as a bearer token. A browser asks for it as a password, with any user name. */
static bool carries_secret(const weir_api_request *request, const char *secret) {
    const char *header = weir_request_header(request, "Authorization");
    const char *bearer = after_prefix(header, "Bearer "), *basic = after_prefix(header, "Basic ");
    if (bearer != NULL) return is_secret(secret, bearer);
    char pair[4 * WEIR_SECRET_MAX];
    size_t size;
    if (basic == NULL || strlen(basic) >= sizeof pair || !weir_base64_decode(weir_text(basic), (uint8_t *)pair, &size))
        return false;
    pair[size] = '\0';
    const char *colon = strchr(pair, ':');
    return colon != NULL && is_secret(secret, colon + 1);
}

/* A page whose own name was made to resolve to loopback counts as the same origin, but still sends that name. */
static bool names_loopback(const weir_listeners *listeners, const char *header) {
    char host[NI_MAXHOST];
    size_t size = header[0] == '[' ? strcspn(header, "]") + 1 : strcspn(header, ":");
    snprintf(host, sizeof host, "%.*s", (int)size, header);
    struct sockaddr_in address = {.sin_family = AF_INET};
    if (inet_pton(AF_INET, host, &address.sin_addr) == 1) return weir_is_loopback((struct sockaddr *)&address);
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 || strcasecmp(host, listeners->host) == 0;
}

static bool is_from_another_origin(const weir_api_request *request) {
    const char *origin = weir_request_header(request, "Origin"), *authority = strstr(origin, "://");
    if (*origin != '\0' && (authority == NULL || strcasecmp(authority + 3, weir_request_header(request, "Host")) != 0))
        return true;
    const char *site = weir_request_header(request, "Sec-Fetch-Site");
    if (*site == '\0' || strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0) return false;
    /* A link may lead here: the page that holds it sees nothing. */
    return strcmp(request->method, "GET") != 0 ||
           strcmp(weir_request_header(request, "Sec-Fetch-Dest"), "document") != 0;
}

bool weir_access_check(const weir_listeners *listeners, const weir_api_request *request, weir_api_response *response) {
    bool has_secret = listeners->secret[0] != '\0';
    if (is_from_another_origin(request))
        weir_respond_error(response, 403, "pages from other origins may not use this job's API");
    else if (has_secret && !carries_secret(request, listeners->secret))
        weir_respond_error(response, 401, "send the job's token, as 'Authorization: Bearer TOKEN' or in WEIR_TOKEN");
    else if (!has_secret && !names_loopback(listeners, weir_request_header(request, "Host")))
        weir_respond_error(response, 403, "a job with no token answers only to the names localhost and 127.0.0.1");
    /* A form, which needs nobody's leave to post across origins, cannot have this type. */
    else if (strcmp(request->method, "POST") == 0 &&
             after_prefix(weir_request_header(request, "Content-Type"), "application/json") == NULL)
        weir_respond_error(response, 415, "send JSON, with 'Content-Type: application/json'");
    else
        return true;
    return false;
}
