/* The methods of Native.java. Text crosses as UTF-8 bytes, and lists of it with a NUL after each item. */
#include <jni.h>

#include "base/error.h"
#include "cli/console.h"
#include "host.h"
#include "snapshot/parts.h"

#define NATIVE(result, name, ...) \
    JNIEXPORT result JNICALL Java_weir_flink_Native_##name(WEIR_UNUSED JNIEnv *env, WEIR_UNUSED jclass class, \
                                                           __VA_ARGS__)

/* What Java's handle stands for. */
typedef struct session {
    weir_host host;
    weir_arena arena;
    weir_buf bytes;
    JNIEnv *env; /* Of the call in hand, with the object that takes its messages. */
    jobject courier;
    jmethodID send;
    pthread_mutex_t log_lock;
    weir_buf log;
} session;

/* Conversions. Each leaves an exception pending if it fails. */

static jbyteArray to_java(JNIEnv *env, weir_bytes bytes) {
    if (bytes.size > INT32_MAX) {
        (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalStateException"),
                         "a batch or a manifest is larger than 2 GB");
        return NULL;
    }
    jbyteArray array = (*env)->NewByteArray(env, (jsize)bytes.size);
    if (array != NULL) (*env)->SetByteArrayRegion(env, array, 0, (jsize)bytes.size, (const jbyte *)bytes.data);
    return array;
}

/* Returns whether all is well. */
static bool check(JNIEnv *env, weir_status status, const weir_error *err) {
    if ((*env)->ExceptionCheck(env)) return false;
    if (status == WEIR_OK) return true;
    jclass class = (*env)->FindClass(env, "weir/flink/Native");
    jmethodID fail = class != NULL ? (*env)->GetStaticMethodID(env, class, "fail", "(I[B)V") : NULL;
    jbyteArray message = fail != NULL ? to_java(env, weir_string_bytes(weir_text(err->message))) : NULL;
    if (message != NULL) (*env)->CallStaticVoidMethod(env, class, fail, weir_exit_status(status), message);
    return false;
}

static bool check_memory(JNIEnv *env, bool enough) {
    weir_error err;
    return check(env, enough ? WEIR_OK : weir_out_of_memory(&err), &err);
}

static jbyteArray result_of(JNIEnv *env, weir_status status, const weir_error *err, const weir_buf *bytes) {
    return check(env, status, err) && check_memory(env, !bytes->failed) ? to_java(env, weir_buf_bytes(bytes)) : NULL;
}

/* With a NUL after the end. The data is NULL for a null array. */
static weir_bytes from_java(JNIEnv *env, jbyteArray array, weir_arena *arena) {
    if (array == NULL || (*env)->ExceptionCheck(env)) return (weir_bytes){0};
    jsize size = (*env)->GetArrayLength(env, array);
    uint8_t *data = weir_arena_alloc(arena, (size_t)size + 1);
    if (!check_memory(env, data != NULL) || data == NULL) return (weir_bytes){0};
    (*env)->GetByteArrayRegion(env, array, 0, size, (jbyte *)data);
    data[size] = '\0';
    return (weir_bytes){data, (size_t)size};
}

static const char *text_from_java(JNIEnv *env, jbyteArray array, weir_arena *arena) {
    return (const char *)from_java(env, array, arena).data;
}

/* Ends with NULL. */
static char **list_from_java(JNIEnv *env, jbyteArray array, weir_arena *arena) {
    weir_bytes bytes = from_java(env, array, arena);
    char **items = weir_arena_zeroed(arena, bytes.size + 1, sizeof *items), **next = items;
    if (!check_memory(env, items != NULL) || items == NULL) return NULL;
    for (size_t at = 0; at < bytes.size; at += strlen(*next++) + 1) *next = (char *)bytes.data + at;
    return items;
}

static weir_bytes *arrays_from_java(JNIEnv *env, jobjectArray arrays, weir_arena *arena, size_t *count) {
    *count = (*env)->ExceptionCheck(env) ? 0 : (size_t)(*env)->GetArrayLength(env, arrays);
    weir_bytes *items = weir_arena_zeroed(arena, *count, sizeof *items);
    for (size_t i = 0; check_memory(env, items != NULL) && items != NULL && i < *count; i++) {
        jbyteArray array = (*env)->GetObjectArrayElement(env, arrays, (jsize)i);
        items[i] = from_java(env, array, arena);
        (*env)->DeleteLocalRef(env, array);
    }
    return items;
}

/* The client */

static void note_line(void *context, const char *message) {
    weir_buf_printf(context, "note%c%s%c", '\0', message, '\0');
}

static weir_status check_snapshot(const weir_launch *launch, const char *location, weir_error *err) {
    weir_snapshot *snapshot = NULL;
    weir_status status = weir_snapshot_open(location, launch->config.run.io.settings, &snapshot, err);
    if (status == WEIR_OK) status = weir_launch_check(launch, snapshot, WEIR_ALL_STAGES, err);
    weir_snapshot_free(snapshot);
    return status;
}

NATIVE(jbyteArray, describe, jbyteArray arguments, jint parallelism, jbyteArray snapshot) {
    weir_arena arena = {0};
    weir_buf text = {0};
    weir_error err;
    weir_launch launch = {0};
    const char *location = text_from_java(env, snapshot, &arena);
    char **words = list_from_java(env, arguments, &arena);
    weir_status status =
        words != NULL ? weir_launch_init(&launch, words, (uint32_t)parallelism, (weir_logger){&text, note_line}, &err)
                      : weir_out_of_memory(&err);
    if (status == WEIR_OK && location != NULL) status = check_snapshot(&launch, location, &err);
    if (status == WEIR_OK) weir_launch_describe(&launch, &text);
    jbyteArray result = result_of(env, status, &err, &text);
    weir_launch_destroy(&launch);
    weir_buf_destroy(&text);
    weir_arena_destroy(&arena);
    return result;
}

/* A subtask */

static weir_status send_message(void *context, uint32_t stage, weir_bytes message, weir_error *err) {
    session *self = context;
    JNIEnv *env = self->env;
    jbyteArray array = to_java(env, message);
    if (array != NULL) (*env)->CallVoidMethod(env, self->courier, self->send, (jint)stage, array);
    (*env)->DeleteLocalRef(env, array);
    return (*env)->ExceptionCheck(env) ? weir_fail(err, WEIR_IO, "Flink did not take a batch") : WEIR_OK;
}

/* Threads that Java does not know may log, so lines wait here. */
static void keep_line(void *context, const char *message) {
    session *self = context;
    pthread_mutex_lock(&self->log_lock);
    weir_buf_append(&self->log, message, strlen(message) + 1);
    pthread_mutex_unlock(&self->log_lock);
}

static session *enter(JNIEnv *env, jlong handle) {
    session *self = (session *)(intptr_t)handle;
    self->env = env;
    self->bytes.size = 0;
    return self;
}

NATIVE(jlong, create, jobject courier) {
    session *self = aligned_alloc(_Alignof(session), sizeof *self);
    if (self == NULL) return check_memory(env, false);
    *self = (session){.log_lock = PTHREAD_MUTEX_INITIALIZER, .courier = (*env)->NewGlobalRef(env, courier)};
    self->send = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, courier), "send", "(I[B)V");
    return (jlong)(intptr_t)self;
}

NATIVE(void, open, jlong handle, jbyteArray arguments, jbyteArray token, jbyteArray directory, jint stage, jint subtask,
       jint parallelism, jint key_groups, jlong memory_bytes, jobjectArray heads, jobjectArray parts,
       jlong restored_checkpoint, jboolean keeps_files, jboolean starts_from_snapshot) {
    session *self = enter(env, handle);
    weir_arena passing = {0};
    weir_host_options options = {
        .part = {(uint32_t)stage, (uint32_t)subtask},
        .parallelism = (uint32_t)parallelism,
        .key_groups = (uint32_t)key_groups,
        .memory_bytes = (uint64_t)memory_bytes,
        .courier = {self, send_message},
        .logger = {self, keep_line},
        .restored_checkpoint = restored_checkpoint,
        .keeps_files = keeps_files,
        .starts_from_snapshot = starts_from_snapshot,
    };
    options.arguments = list_from_java(env, arguments, &self->arena);
    options.token = text_from_java(env, token, &self->arena);
    options.directory = text_from_java(env, directory, &passing);
    options.heads = arrays_from_java(env, heads, &passing, &options.head_count);
    options.parts = arrays_from_java(env, parts, &passing, &options.part_count);
    weir_error err;
    if (!(*env)->ExceptionCheck(env)) check(env, weir_host_open(&self->host, &options, &err), &err);
    weir_arena_destroy(&passing);
}

NATIVE(jlong, read, jlong handle) {
    enum { ENDED = -1, LONGEST_REST_US = 10000 };
    weir_poll poll;
    weir_rest rest;
    weir_error err;
    if (!check(env, weir_subtask_read(enter(env, handle)->host.subtask, &poll, &rest, &err), &err) || poll == WEIR_MORE)
        return 0;
    int64_t left_us = rest.until_us - weir_monotonic_ns() / 1000;
    return poll == WEIR_END ? ENDED : WEIR_MIN(WEIR_MAX(left_us, 0), LONGEST_REST_US);
}

NATIVE(void, drain, jlong handle) {
    weir_error err;
    check(env, weir_subtask_drain(enter(env, handle)->host.subtask, &err), &err);
}

NATIVE(void, receive, jlong handle, jbyteArray message) {
    session *self = enter(env, handle);
    jsize size = (*env)->GetArrayLength(env, message);
    uint8_t *bytes = weir_buf_reserve(&self->bytes, (size_t)size + WEIR_CHUNK_PADDING);
    if (!check_memory(env, bytes != NULL)) return;
    (*env)->GetByteArrayRegion(env, message, 0, size, (jbyte *)bytes);
    weir_error err;
    check(env, weir_subtask_receive(self->host.subtask, (weir_bytes){bytes, (size_t)size}, &err), &err);
}

NATIVE(jlong, tick, jlong handle) {
    weir_time again_at = WEIR_TIME_MAX;
    weir_error err;
    check(env, weir_subtask_tick(enter(env, handle)->host.subtask, &again_at, &err), &err);
    return again_at;
}

NATIVE(jbyteArray, barrier, jlong handle, jlong id, jbyteArray savepoint_directory, jboolean full, jboolean is_last) {
    session *self = enter(env, handle);
    weir_arena arena = {0};
    weir_error err;
    const char *directory = text_from_java(env, savepoint_directory, &arena);
    weir_status status = (*env)->ExceptionCheck(env)
                             ? weir_out_of_memory(&err)
                             : weir_host_barrier(&self->host, id, directory, full, is_last, &self->bytes, &err);
    weir_arena_destroy(&arena);
    return result_of(env, status, &err, &self->bytes);
}

NATIVE(jbyteArray, snapshotStep, jlong handle) {
    session *self = enter(env, handle);
    weir_progress progress;
    weir_error err;
    weir_status status = weir_host_snapshot_step(&self->host, &progress, &self->bytes, &err);
    return status == WEIR_OK && progress == WEIR_PROGRESS_WAITING ? NULL : result_of(env, status, &err, &self->bytes);
}

NATIVE(void, await, jlong handle) {
    weir_host_await(&((session *)(intptr_t)handle)->host);
}

NATIVE(void, commit, jlong handle, jlong id) {
    weir_host *host = &enter(env, handle)->host;
    weir_error err;
    check(env, weir_subtask_commit(host->subtask, (uint64_t)id + host->id_offset, &err), &err);
}

NATIVE(void, measure, jlong handle, jlongArray out) {
    uint64_t rejected;
    weir_task_stats stats = weir_subtask_measure(enter(env, handle)->host.subtask, &rejected);
    const uint64_t figures[] = {stats.records_read, stats.records_written,    rejected,
                                stats.keys,         stats.store.memory_bytes, stats.backlog};
    (*env)->SetLongArrayRegion(env, out, 0, WEIR_LENGTH(figures), (const jlong *)figures);
}

NATIVE(jbyteArray, takeLog, jlong handle) {
    session *self = enter(env, handle);
    pthread_mutex_lock(&self->log_lock);
    jbyteArray lines = self->log.size != 0 ? to_java(env, weir_buf_bytes(&self->log)) : NULL;
    self->log.size = 0;
    pthread_mutex_unlock(&self->log_lock);
    return lines;
}

NATIVE(void, close, jlong handle) {
    weir_host *host = &enter(env, handle)->host;
    weir_error err;
    if (host->subtask != NULL) check(env, weir_subtask_close(host->subtask, &err), &err);
}

NATIVE(void, destroy, jlong handle) {
    session *self = enter(env, handle);
    weir_host_destroy(&self->host);
    (*env)->DeleteGlobalRef(env, self->courier);
    weir_arena_destroy(&self->arena);
    weir_buf_destroy(&self->bytes);
    weir_buf_destroy(&self->log);
    free(self);
}

/* Parts */

NATIVE(jbyteArray, filesOf, jbyteArray part) {
    weir_arena arena = {0};
    weir_name_set files = {0};
    weir_buf names = {0};
    weir_part_place place;
    weir_manifest *share;
    weir_error err;
    weir_status status = weir_part_decode(from_java(env, part, &arena), &place, &share, &err);
    if (status == WEIR_OK && !weir_manifest_files(share, &files)) status = weir_out_of_memory(&err);
    for (size_t i = 0; i < files.names.count; i++)
        weir_buf_append(&names, files.names.items[i], strlen(files.names.items[i]) + 1);
    jbyteArray result = result_of(env, status, &err, &names);
    weir_manifest_free(share);
    weir_buf_destroy(&names);
    weir_name_set_destroy(&files);
    weir_arena_destroy(&arena);
    return result;
}

NATIVE(jbyteArray, renameFiles, jbyteArray part, jbyteArray names) {
    weir_arena arena = {0};
    WEIR_VECTOR(weir_setting) renamed = {0};
    weir_buf bytes = {0};
    weir_part_place place;
    weir_manifest *share;
    weir_error err;
    weir_status status = weir_part_decode(from_java(env, part, &arena), &place, &share, &err);
    for (char **pair = list_from_java(env, names, &arena); status == WEIR_OK && pair != NULL && pair[0] != NULL;
         pair += 2)
        if (!weir_vector_push(&renamed, (weir_setting){pair[0], pair[1]})) status = weir_out_of_memory(&err);
    if (status == WEIR_OK)
        status = weir_manifest_rename_files(share, (weir_settings){renamed.items, renamed.count}, &err);
    if (status == WEIR_OK) weir_part_encode(place, share, &bytes);
    jbyteArray result = result_of(env, status, &err, &bytes);
    weir_manifest_free(share);
    weir_buf_destroy(&bytes);
    free(renamed.items);
    weir_arena_destroy(&arena);
    return result;
}
