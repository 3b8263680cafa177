/* `gpuferry run`. The command becomes the program, and a process of its own writes the report. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "../preload/tally.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct run_options {
    run_mode mode;
    size_t least_size;
    int report;  /* the file for JSON, or -1 for text on standard error */
    char **argv; /* all of the command's */
} run_options;

/* ---- reporter_posix.c ---- */

/* Starts the reporter, and sets RUN_VARIABLE. Nothing is written until exec() has succeeded. */
tally *start_reporter(const run_options *options);

/* For a program that did not start: the reporter writes nothing. */
void cancel_report(tally *counts);

/* ---- report_posix.c ---- */

void print_report(const tally *counts, const run_options *options);

/* To standard output. */
void print_json_report(const tally *counts, const run_options *options, bool is_final);

#endif
