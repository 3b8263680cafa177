/* Starting and stopping a trace, and the thread that writes its file. */
#include "api/api.h"

#include "base/once.h"
#include "trace/chrome.h"

#include <gpuferry/trace.h>

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GATHERING (50 * GF_MS)

typedef struct writer {
    FILE *file;
    gf_thread thread;
    atomic_bool stopping;
    int error;
    uint64_t dropped;
    size_t text_used;
    char text[64 * GF_KIB];
    _Alignas(8) unsigned char pages[2][GF_TRACE_PAGE];
} writer;

static gf_mutex lock = GF_MUTEX_INIT(GF_LOCK_PROCESS);
static writer *current;

static void write_text(writer *out)
{
    if (fwrite(out->text, 1, out->text_used, out->file) != out->text_used && !out->error)
        out->error = errno;
    out->text_used = 0;
}

/* The file is whole after every page, so a crash loses only the last moments. */
static void write_page(writer *out, const gf_trace_page *page)
{
    unsigned process = gf_process_id();
    for (size_t at = 0; at < page->used;) {
        gf_record record;
        memcpy(&record, page->bytes + at, sizeof record);
        out->text_used += gf_chrome_event(out->text + out->text_used, &record,
                                          page->bytes + at + sizeof record, process);
        if (out->text_used + 2 * GF_LONGEST_EVENT > sizeof out->text)
            write_text(out);
        at += gf_record_bytes(&record);
    }
    out->dropped += page->dropped;
    int trailer = sprintf(out->text + out->text_used,
                          "\n],\"otherData\":{\"dropped_events\":%" PRIu64 "}}\n", out->dropped);
    out->text_used += (size_t)trailer;
    write_text(out);
    if (fseek(out->file, -trailer, SEEK_CUR) != 0 && !out->error)
        out->error = errno;
}

static void *write_pages(void *argument)
{
    writer *out = argument;
    for (size_t next = 1;; next = 1 - next) {
        unsigned epoch = gf_signal_epoch(&gf_trace_recorded);
        bool last = out->stopping;
        gf_trace_page page = gf_trace_swap(last ? NULL : out->pages[next]);
        if (page.used > 0)
            write_page(out, &page);
        if (last)
            return NULL;
        gf_signal_wait(&gf_trace_recorded, epoch, GF_NEVER);
        unsigned woken = gf_signal_epoch(&gf_trace_recorded);
        if (!out->stopping && woken - epoch < 2)
            gf_signal_wait(&gf_trace_recorded, woken, GATHERING);
    }
}

static ferry_status open_file(writer *out, const char *pattern)
{
    const char *mark = strstr(pattern, "%p");
    if (mark)
        snprintf(out->text, sizeof out->text, "%.*s%u%s", (int)(mark - pattern), pattern,
                 gf_process_id(), mark + 2);
    out->file = gf_file_create(mark ? out->text : pattern);
    if (out->file) {
        setvbuf(out->file, NULL, _IONBF, 0); /* or a forked child would write it again */
        out->text_used = (size_t)sprintf(out->text,
                                         "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%u,\"name\":"
                                         "\"process_name\",\"args\":{\"name\":\"gpuferry %s\"}}",
                                         gf_process_id(), ferry_version());
        write_page(out, &(gf_trace_page){0});
    }
    if (!out->file || out->error)
        return gf_fail(FERRY_ERROR_INVALID, "cannot write a trace to \"%.128s\": %s", pattern,
                       strerror(out->file ? out->error : errno));
    return FERRY_OK;
}

static void stop_at_exit(void)
{
    if (ferry_trace_stop() != FERRY_OK)
        gf_log(GF_LOG_ERROR, "%s", ferry_last_error());
}

static ferry_status start(const char *path)
{
    static bool stops_at_exit;
    if (current)
        return gf_fail(FERRY_ERROR_BUSY, "a trace is already being written");
    writer *out = calloc(1, sizeof *out);
    if (!out)
        return gf_out_of_memory("a trace");
    ferry_status status = open_file(out, path);
    if (status == FERRY_OK) {
        gf_trace_swap(out->pages[0]);
        status = gf_start_thread(&out->thread, "ferry-trace", write_pages, out);
    }
    if (status != FERRY_OK) {
        gf_trace_swap(NULL);
        if (out->file)
            fclose(out->file);
        free(out);
        return status;
    }
    stops_at_exit = stops_at_exit || gf_process_at_exit(stop_at_exit);
    current = out;
    return FERRY_OK;
}

ferry_status ferry_trace_start(const char *path)
{
    GF_REQUIRE(path);
    GF_TRY(gf_process_check());
    gf_lock(&lock);
    ferry_status status = start(path);
    gf_unlock(&lock);
    return status;
}

ferry_status ferry_trace_stop(void)
{
    if (gf_process_forked())
        return FERRY_OK;
    int error = 0;
    gf_lock(&lock);
    if (current) {
        current->stopping = true;
        gf_signal_wake_all(&gf_trace_recorded);
        gf_thread_join(current->thread);
        error = fclose(current->file) == 0 ? current->error : errno;
        free(current);
        current = NULL;
    }
    gf_unlock(&lock);
    if (error)
        return gf_fail(FERRY_ERROR_SYSTEM, "the trace is incomplete: %s", strerror(error));
    return FERRY_OK;
}

static ferry_status start_from_environment(void)
{
    const char *path = gf_variable("GPUFERRY_TRACE");
    ferry_status status = path ? ferry_trace_start(path) : FERRY_OK;
    if (status != FERRY_OK && status != FERRY_ERROR_BUSY) /* a trace started in code wins */
        return gf_fail(status, "GPUFERRY_TRACE: %s", ferry_last_error());
    return FERRY_OK;
}

ferry_status gf_tracing_from_environment(void)
{
    static gf_once once = GF_ONCE_INIT;
    return gf_once_until_ok(&once, start_from_environment);
}

/* One bit for each open span, innermost lowest: whether its beginning was recorded. */
static _Thread_local uint64_t recorded;

void ferry_span_begin(const char *label)
{
    label = label ? label : "";
    gf_nvtx_push(label);
    recorded = recorded << 1 | (gf_tracing && !gf_process_forked() && gf_trace_mark('B', label));
}

void ferry_span_end(void)
{
    if ((recorded & 1) && gf_tracing && !gf_process_forked())
        gf_trace_mark('E', NULL);
    recorded >>= 1;
    gf_nvtx_pop();
}
