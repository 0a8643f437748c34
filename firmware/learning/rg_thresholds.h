/* Where a threshold goes between codes, as scikit-learn would put it between their values. */
#ifndef RG_THRESHOLDS_H
#define RG_THRESHOLDS_H

#include "rg_f64.h"
#include "rg_plan.h"
#include "rg_random.h"

#if RG_FLOATS && !RG_QUANTISED
RG_INLINE rg_f64_t rg_code_value(rg_code_t code) {
    return rg_f64_from_float(rg_key_bits(code));
}

RG_OUTLINE bool rg_close_codes_differ(rg_code_t low, rg_code_t high) {
    const rg_f64_t tolerance = UINT64_C(0x3e7ad7f2a0000000); /* 1e-7f */
    return rg_f64_above(rg_code_value(high),
                        rg_f64_narrow(rg_f64_add(rg_code_value(low), tolerance)));
}

/* Floats with high <= low + 1e-7f count as equal. From 2^-10 up, 4096 steps are more than that. */
RG_INLINE bool rg_codes_differ(rg_code_t low, rg_code_t high) {
    const uint32_t size = UINT32_C(0x3a800000);
    if (high - low > 4096 && (high >= rg_key(size) || low <= rg_key(size | RG_SIGN))) return true;
    return low != high && rg_close_codes_differ(low, high);
}

/* Inputs equal to the threshold go left, so it is rounded down and never to nearest. */
static inline rg_code_t rg_threshold_between(rg_code_t low, rg_code_t high) {
    const rg_f64_t sum = rg_f64_add(rg_code_value(low), rg_code_value(high));
    return rg_key(rg_f64_float_below(sum << 1 ? sum - (UINT64_C(1) << 52) : 0));
}

static inline rg_code_t rg_threshold_at_random(rg_code_t low, rg_code_t high, uint32_t random) {
    const rg_f64_t start = rg_code_value(low), span = rg_f64_subtract(rg_code_value(high), start);
#if RG_EXACT
    const rg_f64_t step =
        rg_f64_divide(rg_f64_multiply(span, rg_f64_from_count(random)), RG_RANDOM_MAX);
#else
    const rg_f64_t step = rg_f64_multiply(span, rg_f64_round(0, (uint64_t)random << 33, -64));
#endif
    const rg_code_t code = rg_key(rg_f64_float_below(rg_f64_add(start, step)));
    return code >= high ? low : code;
}
#else
RG_INLINE bool rg_codes_differ(rg_code_t low, rg_code_t high) {
    return low != high;
}

RG_INLINE rg_code_t rg_threshold_between(rg_code_t low, rg_code_t high) {
    return (rg_code_t)(low + (rg_code_t)(high - low) / 2);
}

static inline rg_code_t rg_threshold_at_random(rg_code_t low, rg_code_t high, uint32_t random) {
    const uint64_t product = (uint64_t)(rg_code_t)(high - low) * random;
    const rg_code_t code =
        (rg_code_t)(low + ((product + (product >> 31) + 1) >> 31)); /* / RG_RANDOM_MAX */
    return code >= high ? low : code;
}
#endif

#endif
