#include "support/text.h"

#include "support/failure.h"

#include <stdio.h>
#include <string.h>

short_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT(units); unit++)
        value /= 1024;
    short_text result;
    snprintf(result.text, sizeof result.text, "%.4g %s", value, units[unit]);
    return result;
}

short_text figure_text(double figure)
{
    int decimals = figure >= 99.95 ? 0 : figure >= 9.995 ? 1 : figure >= 0.1 ? 2 : 4;
    short_text result;
    snprintf(result.text, sizeof result.text, "%.*f", decimals, figure);
    return result;
}

short_text time_text(double seconds)
{
    double scale = seconds >= 1 ? 1 : seconds >= 1e-3 ? 1e3 : 1e6;
    const char *unit = seconds >= 1 ? "s" : seconds >= 1e-3 ? "ms" : "us";
    short_text result;
    snprintf(result.text, sizeof result.text, "%.20s %s", figure_text(seconds * scale).text, unit);
    return result;
}

const char *kind_name(ferry_device_kind kind)
{
    return kind == FERRY_DEVICE_GPU ? "gpu" : kind == FERRY_DEVICE_CPU ? "cpu" : "other";
}

void print_paragraph(const char *text, int indent, int columns)
{
    int room = columns - indent;
    while (strlen(text) > (size_t)room) {
        int length = room;
        while (length > 1 && text[length] != ' ')
            length--;
        length = length > 1 ? length : room;
        printf("%.*s\n%*s", length, text, indent, "");
        text += length + (text[length] == ' ');
    }
    puts(text);
}

void print_device_heading(const ferry_device_info *info)
{
    printf("%s: %s\n", info->id, info->name);
    if (info->kind == FERRY_DEVICE_CPU)
        puts("This device is a CPU: the figures are a CPU's, and say nothing about a GPU's link.");
}
