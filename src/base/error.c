#include "base/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[GF_MESSAGE_MAX];
static _Atomic gf_log_level log_level;

void gf_set_error(const char *format, ...)
{
    char message[GF_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

const char *ferry_last_error(void)
{
    return last_error;
}

const char *ferry_status_name(ferry_status status)
{
#define NAME_CASE(name, value) \
    case name:                 \
        return #name;
    switch (status) {
        FERRY_STATUS_LIST(NAME_CASE)
    }
    return "not a ferry_status";
}

void gf_log_set_level(gf_log_level level)
{
    log_level = level;
}

void gf_log(gf_log_level level, const char *format, ...)
{
    if (level > log_level)
        return;
    char message[2 * GF_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "gpuferry: %s\n", message);
}
