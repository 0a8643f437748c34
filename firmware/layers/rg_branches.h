/* The comparisons of the branches layout, made on a float's bits. `t` is the bits of a constant
 * threshold, and never those of -0.0.
 *
 * A comparison of bits puts a NaN on the side of its sign. Only the side that NaN must not take
 * pays for a second look, and trees send NaN to the likelier side. */
#ifndef RG_BRANCHES_H
#define RG_BRANCHES_H

#include "rg_float.h"

/* Left to itself, gcc builds constants from one another in several instructions, and merges the
 * two looks into a range test that both sides pay for. This and RG_CONCEAL prevent that. */
#if defined(__GNUC__) && defined(__arm__)
#define RG_KEEP_APART() __asm__ volatile("")
#else
#define RG_KEEP_APART() ((void)0)
#endif

/* A constant that is an instruction's immediate where it can be, and otherwise one load. */
RG_INLINE uint32_t rg_literal(uint32_t value) {
#if defined(__thumb2__)
    if ((value & (value & (0 - value)) * 255) == value || value == (RG_SIGN | RG_INFINITY))
        return value;
#endif
    RG_CONCEAL(value);
    return value;
}

/* Thumb-1 would build a round number in two instructions, so there the next one up is used. */
#if defined(__thumb__) && !defined(__thumb2__)
#define RG_ODD 1
#else
#define RG_ODD 0
#endif

RG_INLINE bool rg_signed_at_most(uint32_t bits, uint32_t limit) {
    return RG_ODD ? (int32_t)bits < (int32_t)rg_literal(limit + 1)
                  : (int32_t)bits <= (int32_t)rg_literal(limit);
}

/* x <= t, where x is known to be a number. */
RG_INLINE bool rg_at_most(float x, uint32_t t) {
    return t & RG_SIGN ? rg_bits(x) > rg_literal(t - 1) : rg_signed_at_most(rg_bits(x), t);
}

RG_INLINE bool rg_at_most_or_nan(float x, uint32_t t) {
    if (rg_at_most(x, t)) return true;
    RG_KEEP_APART();
    return RG_RARE(!rg_signed_at_most(rg_bits(x), RG_INFINITY));
}

RG_INLINE bool rg_at_most_not_nan(float x, uint32_t t) {
    if (!rg_at_most(x, t)) return false;
    RG_KEEP_APART();
    return !RG_RARE(rg_bits(x) > rg_literal(RG_SIGN | RG_INFINITY));
}

/* The same where inputs are seldom negative: on Thumb-2 the first comparison's flags show that too.
 */
RG_INLINE bool rg_at_most_not_nan_positive(float x, uint32_t t) {
#if defined(__thumb2__)
    const uint32_t bits = rg_bits(x), limit = rg_literal(t);
    if ((int32_t)bits > (int32_t)limit) return false;
    RG_KEEP_APART();
    if (!RG_RARE(bits > limit)) return true;
    RG_KEEP_APART();
    return bits <= (RG_SIGN | RG_INFINITY);
#else
    return rg_at_most_not_nan(x, t);
#endif
}

/* For a model that reads few inputs many times: one look at each, before any tree. */
RG_INLINE bool rg_screen(float x, uint32_t highest) {
    RG_KEEP_APART();
    return RG_RARE((uint32_t)(rg_bits(x) << 1) > highest);
}

RG_INLINE uint32_t rg_screen_limit(void) {
    uint32_t highest = RG_INFINITY << 1;
    RG_CONCEAL(highest);
    return highest;
}

#endif
