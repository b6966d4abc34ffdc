#include "cli/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/console.h"

static void become_background(int log_fd) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    setsid();
    dup2(nothing, STDIN_FILENO);
    dup2(log_fd, STDOUT_FILENO);
    dup2(log_fd, STDERR_FILENO);
    close(nothing);
    close(log_fd);
    weir_console_add_times();
}

weir_status weir_detach(const char *log_path, weir_detachment *out, weir_error *err) {
    int log_fd = open(log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR), ends[2];
    if (log_fd < 0) return weir_fail(err, WEIR_USAGE, "cannot open the log '%s': %s", log_path, strerror(errno));
    *out = (weir_detachment){.log_fd = log_fd, .log_start = lseek(log_fd, 0, SEEK_END)};
    out->log_path = weir_path_of("%s", log_path);
    fflush(NULL);
    if (pipe2(ends, O_CLOEXEC) != 0 || (out->child = fork()) < 0)
        return weir_fail_errno(err, errno, "cannot start a background process");
    out->ready_fd = ends[out->child == 0];
    close(ends[out->child != 0]);
    if (out->child == 0) become_background(log_fd);
    return WEIR_OK;
}

static void repeat_messages(const weir_detachment *detachment) {
    char block[4096];
    off_t end = lseek(detachment->log_fd, 0, SEEK_END);
    ssize_t size;
    for (off_t at = detachment->log_start; at < end && (size = pread(detachment->log_fd, block, sizeof block, at)) > 0;
         at += size)
        fwrite(block, 1, (size_t)size, stderr);
}

int weir_detachment_await(const weir_detachment *detachment, const char *job_id) {
    char byte;
    int wait_status = 0;
    bool is_running = read(detachment->ready_fd, &byte, 1) == 1;
    if (!is_running) waitpid(detachment->child, &wait_status, 0);
    repeat_messages(detachment);
    if (!is_running) return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WEIR_EXIT_FAILED;
    weir_console_say("running in the background as process %d; its messages go to %s", (int)detachment->child,
                     detachment->log_path.text);
    puts(job_id);
    weir_error err;
    return weir_console_finish(WEIR_OK, &err);
}
