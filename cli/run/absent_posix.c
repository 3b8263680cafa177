/* Built in place of the launcher where its hooks cannot be. */
#include "commands.h"
#include "support/failure.h"

int run_command(int argc, char **argv)
{
    (void)argc, (void)argv;
    die("this gpuferry was built without `gpuferry run`, which needs glibc and the shared library");
}
