#!/bin/bash
# The DLL in $1 exports what the headers declare and nothing else, and needs only Windows' own DLLs.
# Each header compiles alone for MSVC's ABI and dialect, as C and as C++.
set -euo pipefail
cd "$(dirname "$0")/../.."
table=$(x86_64-w64-mingw32-objdump -p "$1")
exported=$(sed -n '/Ordinal\/Name Pointer/,/^$/s/.*\[ *[0-9]*\].* //p' <<<"$table" | sort)
clang=(clang --target=x86_64-pc-windows-msvc -ffreestanding -Iinclude)
declared=$(for header in include/gpuferry/*.h; do "${clang[@]}" -E -P -x c "$header"; done |
    grep -oP '\bferry_\w+(?=\((?!\*))' | sort -u)
diff <(echo "$declared") <(echo "$exported")
diff <(echo "$declared") <(sed -n 's/^  *//p' "${1%.dll}.def" | sort)
if grep "DLL Name" <<<"$table" | grep -viE "(kernel32|msvcrt|user32|gdi32)\.dll"; then
    echo "The library needs DLLs that a machine may lack."
    exit 1
fi
for header in include/gpuferry/*.h; do
    for language in c c++; do
        "${clang[@]}" -fsyntax-only -Wall -Wextra -Wpedantic -Wgnu -Werror -x $language - \
            <<<"#include <${header#include/}>"
    done
done
