/* A client for MSVC's ABI, as C or C++. It uses no C runtime, since Microsoft's is not at hand. */
#include <gpuferry/gpuferry.h>

#ifdef __cplusplus
extern "C" {
#endif
__declspec(dllimport) void ExitProcess(unsigned status);
void start(void);
#ifdef __cplusplus
}
#endif

static unsigned data[1 << 20];
static unsigned copy[1 << 20];

/* Returns the number of the step that failed. */
static unsigned round_trip(void)
{
    for (unsigned i = 0; i < 1 << 20; i++)
        data[i] = i * 2654435761U;
    ferry_context *context = NULL;
    ferry_buffer *buffer = NULL;
    ferry_ticket ticket = 0;
    if (ferry_open(NULL, &context) || ferry_buffer_create(context, sizeof data, &buffer))
        return 1;
    if (ferry_upload(buffer, 0, data, sizeof data, NULL, NULL) ||
        ferry_download(copy, buffer, 0, sizeof copy, NULL, &ticket) ||
        ferry_wait(ticket, FERRY_FOREVER))
        return 2;
    for (unsigned i = 0; i < 1 << 20; i++) {
        if (copy[i] != data[i])
            return 3;
    }
    ferry_buffer_release(buffer);
    return ferry_close(context) == FERRY_OK ? 0 : 4;
}

void start(void)
{
    ExitProcess(round_trip());
}
