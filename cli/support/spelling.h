/* Finding the word that someone meant to type. */
#ifndef CLI_SPELLING_H
#define CLI_SPELLING_H

#include <stddef.h>

typedef struct guess {
    const char *typed;
    size_t length;
    const char *word; /* the best so far, or NULL */
    int likeness;
} guess;

/* Ignores case, leading dashes, and anything from "=" on. */
guess guess_begin(const char *typed);

/* Of words that are equally like what was typed, the first is kept. */
void guess_offer(guess *best, const char *word);

#endif
