#include "api/selector.h"

#include "base/options.h"

#include <stdio.h>
#include <string.h>

#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define LARGEST_BARE_NUMBER 99 /* a larger one is part of a name, as in "4090" */

typedef struct word {
    char text[160]; /* room for a device's name and its vendor */
} word;

static void append(char *text, size_t capacity, const char *separator, const char *addition)
{
    size_t used = strlen(text);
    snprintf(text + used, capacity - used, "%s%s", used ? separator : "", addition);
}

/* In lower case whatever the locale, and without what people put between words. */
static word fold(const char *text, size_t length)
{
    word folded = {""};
    for (size_t i = 0, used = 0; i < length && used + 1 < sizeof folded.text; i++) {
        if (!strchr(SPACES "-_", text[i]))
            folded.text[used++] =
                (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    }
    return folded;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Turns "dx11" into "d3d11", and "vk1" into "vulkan1". */
static word expand_alias(word typed)
{
    static const char *const aliases[][2] = {
        {"cl", "opencl"},   {"ocl", "opencl"},   {"gl", "opengl"},
        {"ogl", "opengl"},  {"vk", "vulkan"},    {"rocm", "hip"},
        {"directx", "d3d"}, {"direct3d", "d3d"}, {"dx", "d3d"},
    };
    word expanded = typed;
    for (size_t i = 0; i < GF_COUNT(aliases); i++) {
        if (starts_with(typed.text, aliases[i][0]))
            snprintf(expanded.text, sizeof expanded.text, "%s%.128s", aliases[i][1],
                     typed.text + strlen(aliases[i][0]));
    }
    return expanded;
}

/* Whether the name has each word of `text`. Some drivers leave out the vendor, as in "gfx1030". */
static bool name_matches(const char *name, const char *text)
{
    static const char *const vendors[][2] = {{"gfx", "amd"},
                                             {"radeon", "amd"},
                                             {"geforce", "nvidia"},
                                             {"quadro", "nvidia"},
                                             {"tesla", "nvidia"}};
    word known = fold(name, strlen(name));
    for (size_t i = 0; i < GF_COUNT(vendors); i++) {
        if (starts_with(known.text, vendors[i][0]))
            append(known.text, sizeof known.text, " ", vendors[i][1]);
    }
    bool matches = false;
    for (size_t length = 0; *(text += strspn(text, SPACES)); text += length) {
        length = strcspn(text, SPACES);
        word wanted = fold(text, length);
        if (!strstr(known.text, wanted.text))
            return false;
        /* "-1" is a wrong number, and no name. */
        matches |= wanted.text[strspn(wanted.text, DIGITS)] || strlen(wanted.text) > 2;
    }
    return matches;
}

/* The first GPU, or else the first device. */
static ferry_status select_best(const gf_backend *const *backends, size_t count,
                                gf_selection *chosen)
{
    char reasons[GF_MESSAGE_MAX] = "";
    *chosen = (gf_selection){0};
    for (size_t api = 0; api < count; api++) {
        ferry_device_info info;
        for (size_t index = 0; gf_backend_describe(backends[api], index, &info) == FERRY_OK;
             index++) {
            if (!chosen->backend || info.kind == FERRY_DEVICE_GPU)
                *chosen = (gf_selection){backends[api], index};
            if (info.kind == FERRY_DEVICE_GPU)
                return FERRY_OK;
        }
        append(reasons, sizeof reasons, "; ", info.api);
        append(reasons, sizeof reasons, ": ", info.reason);
    }
    return chosen->backend ? FERRY_OK : gf_fail(FERRY_ERROR_NO_DEVICE, "no device: %s", reasons);
}

/* Counts from the default device, through those of its API and kind. */
static ferry_status select_by_number(const gf_backend *const *backends, size_t count, size_t number,
                                     gf_selection *chosen)
{
    GF_TRY(select_best(backends, count, chosen));
    char choices[GF_MESSAGE_MAX] = "";
    ferry_device_info first;
    ferry_device_info info;
    GF_TRY(gf_backend_describe(chosen->backend, chosen->index, &first));
    for (size_t seen = 0; gf_backend_describe(chosen->backend, chosen->index, &info) == FERRY_OK;
         chosen->index++) {
        if (info.kind != first.kind)
            continue;
        if (seen == number)
            return FERRY_OK;
        char choice[64];
        snprintf(choice, sizeof choice, "%zu is %s", seen++, info.id);
        append(choices, sizeof choices, ", ", choice);
    }
    return gf_fail(FERRY_ERROR_NO_DEVICE, "no device has that number; %s", choices);
}

typedef struct matches {
    gf_selection first;
    const gf_backend *latest;
    char pci_address[16];
    bool ambiguous;
    char choices[GF_MESSAGE_MAX];
} matches;

/* Several APIs list one card, and that is no ambiguity. */
static void add_match(matches *found, gf_selection device, const ferry_device_info *info)
{
    if (!found->first.backend)
        found->first = device;
    if (!*found->pci_address)
        snprintf(found->pci_address, sizeof found->pci_address, "%s", info->pci_address);
    found->ambiguous |= found->latest == device.backend ||
                        (*info->pci_address && strcmp(info->pci_address, found->pci_address) != 0);
    found->latest = device.backend;
    char choice[80];
    snprintf(choice, sizeof choice, "%s (%.32s)", info->id, info->name);
    append(found->choices, sizeof found->choices, ", ", choice);
}

/* GPUs come first, so that "amd" does not mean the CPU where there is a Radeon. */
static ferry_status select_by_name(const gf_backend *const *backends, size_t count,
                                   const char *text, gf_selection *chosen)
{
    matches gpus = {0};
    matches others = {0};
    char apis[96] = "";
    for (size_t api = 0; api < count; api++) {
        append(apis, sizeof apis, ", ", backends[api]->name);
        ferry_device_info info;
        for (size_t index = 0; gf_backend_describe(backends[api], index, &info) == FERRY_OK;
             index++) {
            if (name_matches(info.name, text))
                add_match(info.kind == FERRY_DEVICE_GPU ? &gpus : &others,
                          (gf_selection){backends[api], index}, &info);
        }
    }
    const matches *found = gpus.first.backend ? &gpus : &others;
    *chosen = found->first;
    if (found->ambiguous)
        return gf_fail(FERRY_ERROR_INVALID, "that is ambiguous; choose one of %s", found->choices);
    if (chosen->backend)
        return FERRY_OK;
    if (count == 1)
        return gf_fail(FERRY_ERROR_INVALID,
                       "no device of %s has that name; expected its number or part of its name, as "
                       "`gpuferry devices` lists them",
                       apis);
    return gf_fail(FERRY_ERROR_INVALID,
                   "no API or device has that name; expected an API (%s), a number, or part of a "
                   "name, as `gpuferry devices` lists them",
                   apis);
}

static ferry_status select_in_api(const gf_backend *const *backend, const char *text,
                                  gf_selection *chosen)
{
    chosen->backend = *backend;
    if (!gf_parse_count(text, INT32_MAX, &chosen->index))
        return select_by_name(backend, 1, text, chosen);
    ferry_device_info info;
    if (gf_backend_describe(*backend, chosen->index, &info) != FERRY_OK)
        return gf_fail(FERRY_ERROR_NO_DEVICE, "%s", info.reason);
    return FERRY_OK;
}

ferry_status gf_select_device(const gf_backend *const *backends, size_t count, const char *text,
                              gf_selection *chosen)
{
    if (!text || gf_is_word(text, strlen(text), "auto") || gf_is_word(text, strlen(text), ""))
        return select_best(backends, count, chosen);
    size_t number = 0;
    if (gf_parse_count(text, LARGEST_BARE_NUMBER, &number))
        return select_by_number(backends, count, number, chosen);

    const char *colon = strchr(text, ':');
    word head = expand_alias(fold(text, strcspn(text, ":")));
    char versions[96] = "";
    for (size_t api = 0; api < count; api++) {
        const char *name = backends[api]->name;
        if (strcmp(head.text, "d3d") == 0 && starts_with(name, "d3d"))
            append(versions, sizeof versions, ", ", name);
        if (!starts_with(head.text, name))
            continue;
        const char *rest = head.text + strlen(name);
        if (!*rest)
            return colon ? select_in_api(&backends[api], colon + 1, chosen)
                         : select_best(&backends[api], 1, chosen);
        /* "cuda0" or "cuda 0", but not "cuda -1" */
        if (!colon && !rest[strspn(rest, DIGITS)] && !strstr(text, " -"))
            return select_in_api(&backends[api], rest, chosen);
    }
    if (*versions)
        return gf_fail(FERRY_ERROR_INVALID, "that is ambiguous; choose one of %s", versions);
    return select_by_name(backends, count, text, chosen);
}
