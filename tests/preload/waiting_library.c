/* A library whose constructor writes to the socket WAITING_SOCKET, and waits for it to close. */
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void wait_for_program(void)
{
    const char *number = getenv("WAITING_SOCKET");
    int end = number ? (int)strtol(number, NULL, 10) : -1;
    char byte = 0;
    if (write(end, &byte, 1) != 1 || read(end, &byte, 1) != 0)
        abort();
}
