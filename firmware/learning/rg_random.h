/* The trainers' random numbers. */
#ifndef RG_RANDOM_H
#define RG_RANDOM_H

#include "rg_platform.h"

#define RG_RANDOM_MAX UINT32_C(0x7fffffff)

/* scikit-learn's generator: xorshift 13/17/5, cut to 31 bits. The state is never 0. */
static inline uint32_t rg_random(uint32_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state & RG_RANDOM_MAX;
}

#endif
