/* Figures as people read them. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <gpuferry/gpuferry.h>

#define TEXT_COLUMNS 100 /* of a report */

typedef struct short_text {
    char text[32];
} short_text;

short_text size_text(uint64_t bytes);  /* "32 MiB" */
short_text time_text(double seconds);  /* "8.6 us" */
short_text figure_text(double figure); /* three digits, with no exponent */
const char *kind_name(ferry_device_kind kind);

/* Breaks `text` into lines at spaces. The cursor must be at `indent`, where later lines start. */
void print_paragraph(const char *text, int indent, int columns);

/* The first lines of a report: the device, and a warning if it is no GPU. */
void print_device_heading(const ferry_device_info *info);

#endif
