/* Sorts codes, and the samples they belong to alongside, in place and without recursion. */
#ifndef RG_SORT_H
#define RG_SORT_H

#include "rg_plan.h"

#define RG_SORT_RUN 10 /* runs this short are left to the closing insertion sort */

RG_INLINE rg_code_t rg_median(rg_code_t a, rg_code_t b, rg_code_t c) {
    const rg_code_t low = RG_MIN(a, b), high = RG_MAX(a, b);
    return c < low ? low : RG_MIN(c, high);
}

/* Hoare's partition. Returns the size of the lower part, which is neither empty nor everything. */
RG_OUTLINE size_t rg_sort_divide(rg_code_t *codes, rg_slot_t *samples, size_t count) {
    const rg_code_t pivot =
        rg_median(codes[count / 4], codes[count / 2], codes[count - 1 - count / 4]);
    rg_code_t *low = codes, *high = codes + count;
    for (;;) {
        rg_code_t large, small;
        do large = *low++;
        while (large < pivot);
        do small = *--high;
        while (small > pivot);
        if (low > high) return (size_t)(high - codes) + 1;
        low[-1] = small;
        *high = large;
        const rg_slot_t sample = samples[low - 1 - codes];
        samples[low - 1 - codes] = samples[high - codes];
        samples[high - codes] = sample;
    }
}

/* codes[-1] is 0, which ends the inner loop. */
RG_OUTLINE void rg_sort_insert(rg_code_t *codes, rg_slot_t *samples, size_t count) {
    rg_code_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const rg_code_t code = codes[i];
        if (code >= largest) {
            largest = code;
            continue;
        }
        rg_code_t *hole = codes + i, before = largest;
        rg_slot_t *beside = samples + i;
        const rg_slot_t sample = *beside;
        do {
            *hole-- = before;
            beside[0] = beside[-1];
            beside--;
            before = hole[-1];
        } while (before > code);
        *hole = code;
        *beside = sample;
    }
}

/* Overwrites codes[-1]. */
static inline void rg_sort(rg_code_t *codes, rg_slot_t *samples, size_t count) {
    /* The larger part waits, so fewer than log2(count) parts ever do. */
    uint16_t waiting[2 * 13], *top = waiting;
    size_t start = 0, size = count;
    for (;;) {
        while (size > RG_SORT_RUN) {
            const size_t lower = rg_sort_divide(codes + start, samples + start, size),
                         upper = size - lower;
            *top++ = (uint16_t)(lower > upper ? start : start + lower);
            *top++ = (uint16_t)RG_MAX(lower, upper);
            if (lower > upper) start += lower;
            size = RG_MIN(lower, upper);
        }
        if (top == waiting) break;
        size = *--top;
        start = *--top;
    }
    codes[-1] = 0;
    rg_sort_insert(codes, samples, count);
}

#endif
