// Copies there and back on the default device, or prints why it cannot.
#include <gpuferry/gpuferry.h>

#include <cassert>
#include <cstdio>
#include <vector>

#if defined(NDEBUG) || defined(__OPTIMIZE__) || defined(GF_ASSERTIONS)
#error "gpuferry's settings have reached its parent."
#endif

int main()
{
    std::vector<char> data(8 << 20, 'x');
    std::vector<char> copy(data.size());
    ferry_context *context = nullptr;
    ferry_buffer *buffer = nullptr;
    ferry_ticket ticket = 0;
    if (ferry_open(nullptr, &context) || ferry_buffer_create(context, data.size(), &buffer) ||
        ferry_upload(buffer, 0, data.data(), data.size(), nullptr, nullptr) ||
        ferry_download(copy.data(), buffer, 0, copy.size(), nullptr, &ticket) ||
        ferry_wait(ticket, FERRY_FOREVER)) {
        std::puts(ferry_last_error());
        return 1;
    }
    assert(copy == data);
    return ferry_close(context);
}
