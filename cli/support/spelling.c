#include "support/spelling.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

enum {
    UNLIKE,
    SAME_START,
    ONE_SLIP,
    SAME
};

static bool is_word(const char *typed, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(typed, word, length) == 0;
}

/* A slip is a letter that is added, dropped, changed, or swapped with the next. */
static int likeness(const char *typed, size_t length, const char *word)
{
    size_t same = 0;
    while (same < length && strncasecmp(typed + same, word + same, 1) == 0)
        same++;
    typed += same;
    word += same;
    length -= same;
    if (length == 0 || !*word) {
        size_t extra = length + strlen(word);
        return extra == 0 ? SAME : extra == 1 ? ONE_SLIP : SAME_START;
    }
    bool swapped = length > 1 && strncasecmp(typed, word + 1, 1) == 0 &&
                   strncasecmp(typed + 1, word, 1) == 0 && is_word(typed + 2, length - 2, word + 2);
    bool slipped = swapped || is_word(typed + 1, length - 1, word) ||
                   is_word(typed, length, word + 1) || is_word(typed + 1, length - 1, word + 1);
    return slipped ? ONE_SLIP : UNLIKE;
}

guess guess_begin(const char *typed)
{
    typed += strspn(typed, "-");
    return (guess){.typed = typed, .length = strcspn(typed, "=")};
}

void guess_offer(guess *best, const char *word)
{
    int found = best->length > 0 ? likeness(best->typed, best->length, word) : UNLIKE;
    if (found > best->likeness) {
        best->likeness = found;
        best->word = word;
    }
}
