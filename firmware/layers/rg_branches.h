/* The comparisons of the branches layout, made on a float's bits. Macros keep a large model quick
 * to compile. `t` is the bits of a constant threshold, and never those of -0.0. */
#ifndef RG_BRANCHES_H
#define RG_BRANCHES_H

#include "rg_float.h"

/* x <= t, where x is known to be a number. It puts a NaN on the side of its sign. */
#define RG_AT_MOST(x, t) ((t) & RG_SIGN ? rg_bits(x) >= (t) : (int32_t)rg_bits(x) <= (int32_t)(t))
#define RG_PLUS_NAN(x) ((int32_t)rg_bits(x) > (int32_t)RG_INFINITY)
#define RG_MINUS_NAN(x) (rg_bits(x) > (RG_SIGN | RG_INFINITY))

/* Only the side that NaN does not take pays for a second look, and that side is the rarer one. */
#define RG_AT_MOST_OR_NAN(x, t) (RG_AT_MOST(x, t) || RG_RARE(RG_PLUS_NAN(x)))
#define RG_AT_MOST_NOT_NAN(x, t) (RG_AT_MOST(x, t) && !RG_RARE(RG_MINUS_NAN(x)))

#endif
