#include "support/json.h"

#include "support/failure.h"
#include "support/text.h"

#ifdef WITH_JANSSON
#include <jansson.h>

bool json_is_built_in(void)
{
    return true;
}

json *json_make(const char *format, ...)
{
    json_error_t error;
    va_list arguments;
    va_start(arguments, format);
    json *value = json_vpack_ex(&error, 0, format, arguments);
    va_end(arguments);
    if (!value)
        die("cannot write JSON: %s", error.text);
    return value;
}

void json_add(json *array, json *value)
{
    if (json_array_append_new(array, value) != 0)
        die("out of host memory for JSON");
}

void json_put(json *object, const char *key, json *value)
{
    if (json_object_set_new(object, key, value) != 0)
        die("out of host memory for JSON");
}

void json_print(json *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(value);
}

#else /* json_require() has refused, so nothing calls the rest. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool json_is_built_in(void)
{
    return false;
}

json *json_make(const char *format, ...)
{
    return NULL;
}

void json_add(json *array, json *value)
{
}

void json_put(json *object, const char *key, json *value)
{
}

void json_print(json *value)
{
}
#endif

void json_require(void)
{
    if (!json_is_built_in())
        refuse("--json: this gpuferry was built without Jansson");
}

json *json_device(const ferry_device_info *info)
{
    if (info->status != FERRY_OK)
        return json_make("{ss ss sb ss}", "id", info->id, "api", info->api, "available", false,
                         "reason", info->reason);
    return json_make("{ss ss sb ss ss sI sI ss? sb sb sb}", "id", info->id, "api", info->api,
                     "available", true, "name", info->name, "kind", kind_name(info->kind),
                     "memory_bytes", (long long)info->memory_bytes, "max_buffer_bytes",
                     (long long)info->max_buffer_bytes, "pci_address",
                     *info->pci_address ? info->pci_address : NULL, "unified_memory",
                     (info->capabilities & FERRY_CAPABILITY_UNIFIED_MEMORY) != 0, "integrated",
                     (info->capabilities & FERRY_CAPABILITY_INTEGRATED) != 0, "readback_blocks",
                     (info->capabilities & FERRY_CAPABILITY_READBACK_BLOCKS) != 0);
}
