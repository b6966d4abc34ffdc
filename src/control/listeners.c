#include "control/listeners.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <weir/values.h>

#include "base/error.h"

enum { BACKLOG = 128, SOCKET_TYPE = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK };

weir_status weir_secret_read(const char *token_file, char secret[WEIR_SECRET_MAX + 1], weir_error *err) {
    char text[2 * WEIR_SECRET_MAX] = "";
    const char *source = token_file != NULL ? token_file : "WEIR_TOKEN";
    *secret = '\0';
    if (token_file != NULL) {
        FILE *file = fopen(token_file, "re");
        if (file == NULL) return weir_fail(err, WEIR_USAGE, "cannot read the token '%s': %s", source, strerror(errno));
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    } else if (weir_getenv(source) != NULL) {
        snprintf(text, sizeof text, "%s", weir_getenv(source));
    } else {
        return WEIR_OK;
    }
    weir_string token = weir_string_trim(weir_text(text));
    bool is_fit = token.size >= WEIR_SECRET_MIN && token.size <= WEIR_SECRET_MAX;
    for (size_t i = 0; i < token.size; i++) is_fit &= token.data[i] > ' ' && token.data[i] <= '~';
    if (!is_fit)
        return weir_fail(err, WEIR_USAGE,
                         "the token in %s must be %d to %d visible ASCII characters; `openssl rand -hex 32` makes one",
                         source, WEIR_SECRET_MIN, WEIR_SECRET_MAX);
    snprintf(secret, WEIR_SECRET_MAX + 1, WEIR_STRING_FORMAT, WEIR_STRING_ARGS(token));
    return WEIR_OK;
}

bool weir_is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return address->sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

weir_path weir_socket_address(const char *directory, int directory_fd, const char *name) {
    weir_path plain = weir_path_of("%s/%s", directory, name);
    if (strlen(plain.text) < sizeof(((struct sockaddr_un *)NULL)->sun_path)) return plain;
    return weir_path_of("/proc/self/fd/%d/%s", directory_fd, name);
}

static struct sockaddr_un unix_address(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path - 1));
    return address;
}

bool weir_socket_is_served(const char *address) {
    struct sockaddr_un target = unix_address(address);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    if (fd < 0) return true;
    bool is_gone =
        connect(fd, (struct sockaddr *)&target, sizeof target) != 0 && (errno == ECONNREFUSED || errno == ENOENT);
    close(fd);
    return !is_gone;
}

/* It gets its name only once it listens, so that nobody takes it for a dead job's. */
static weir_status open_unix(weir_listeners *listeners, const char *job_id, weir_error *err) {
    if (weir_runtime_directory(&listeners->directory, err) != WEIR_OK) return err->status;
    int directory = open(listeners->directory.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return weir_fail_errno(err, errno, "cannot open '%s'", listeners->directory.text);
    struct sockaddr_un draft = unix_address(weir_socket_address(listeners->directory.text, directory, job_id).text);
    weir_path path = weir_path_of("%s/%s.sock", listeners->directory.text, job_id);
    int fd = listeners->unix_fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    weir_status status = WEIR_OK;
    if (fd >= 0 && bind(fd, (struct sockaddr *)&draft, sizeof draft) == 0 &&
        chmod(draft.sun_path, S_IRUSR | S_IWUSR) == 0 && listen(fd, BACKLOG) == 0 &&
        rename(draft.sun_path, path.text) == 0)
        listeners->socket_path = path;
    else
        status = weir_fail_errno(err, errno, "cannot create the socket '%s'", path.text);
    close(directory);
    return status;
}

static weir_status bind_tcp(weir_listeners *listeners, const struct addrinfo *found, const char *address,
                            weir_error *err) {
    if (!weir_is_loopback(found->ai_addr) && listeners->secret[0] == '\0')
        return weir_fail(err, WEIR_USAGE,
                         "--listen %s is open to other machines, so it needs a token; set WEIR_TOKEN or --token-file, "
                         "or listen on 127.0.0.1",
                         address);
    struct sockaddr_in6 bound = {0}; /* The port is at the same place for IPv4. */
    socklen_t size = sizeof bound;
    int fd = listeners->tcp_fd = socket(found->ai_family, SOCKET_TYPE, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, BACKLOG) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0)
        return weir_fail(err, WEIR_IO, "cannot listen on %s: %s; port 0 picks a free one", address, strerror(errno));
    listeners->port = ntohs(bound.sin6_port);
    return WEIR_OK;
}

static weir_status open_tcp(weir_listeners *listeners, const char *address, weir_error *err) {
    const char *colon = strrchr(address, ':'), *port = colon != NULL ? colon + 1 : address;
    char *end;
    if (!isdigit((unsigned char)*port) || strtoul(port, &end, 10) > UINT16_MAX || *end != '\0')
        return weir_fail(err, WEIR_USAGE, "--listen: '%s' is not HOST:PORT, such as 127.0.0.1:8081", address);
    weir_string host = colon > address ? (weir_string){address, (size_t)(colon - address)} : weir_text("127.0.0.1");
    snprintf(listeners->host, sizeof listeners->host, WEIR_STRING_FORMAT, WEIR_STRING_ARGS(host));
    if (host.size > 2 && host.data[0] == '[') host = (weir_string){host.data + 1, host.size - 2};

    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(weir_path_of(WEIR_STRING_FORMAT, WEIR_STRING_ARGS(host)).text, port, &hints, &found);
    if (failure != 0) return weir_fail(err, WEIR_USAGE, "--listen %s: %s", address, gai_strerror(failure));
    /* Java, and so Flink's client, tries only the IPv4 address of "localhost". */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next != NULL) chosen = chosen->ai_next;
    weir_status status = bind_tcp(listeners, chosen, address, err);
    freeaddrinfo(found);
    return status;
}

weir_status weir_listeners_open(weir_listeners *listeners, const char *job_id, const char *address,
                                const char *token_file, weir_error *err) {
    *listeners = (weir_listeners){.unix_fd = -1, .tcp_fd = -1};
    if (address != NULL && (weir_secret_read(token_file, listeners->secret, err) != WEIR_OK ||
                            open_tcp(listeners, address, err) != WEIR_OK))
        return err->status;
    return open_unix(listeners, job_id, err);
}

/* The name goes last: whoever waits for that may then take the port. */
void weir_listeners_close(weir_listeners *listeners) {
    if (listeners->tcp_fd >= 0) close(listeners->tcp_fd);
    if (listeners->socket_path.text[0] != '\0') unlink(listeners->socket_path.text);
    if (listeners->unix_fd >= 0) close(listeners->unix_fd);
}
