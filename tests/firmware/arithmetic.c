/* The runtime's integer arithmetic beside this machine's floating point. */
#include <math.h>

#include "harness.h"
#include "rg_scale.h"

static double as_double(rg_f64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t word(void) {
    const uint32_t bits = below(65536) << 16 | below(65536);
    return below(3) ? bits : below(2) ? bits << below(32) : bits >> below(32);
}

static rg_f64_t any_double(void) {
    const uint64_t exponent = 1023 - 70 + below(below(2) ? 140 : 3);
    return below(50)
               ? (uint64_t)below(2) << 63 | exponent << 52 | ((uint64_t)word() << 32 | word()) >> 12
               : 0;
}

/* Of any kind, or of a size that inputs and their scales have. */
static float any_float(int least_power, uint32_t powers) {
    const uint32_t power = (uint32_t)(127 + least_power) + below(powers);
    return rg_float(below(8) ? (word() & 0x807fffffu) | power << 23
                             : word() | (below(9) ? 0 : RG_INFINITY));
}

static void check_steps(void) {
    for (long i = 0; i < 2000000; i++) {
        const float x = any_float(-8, 16), factor = any_float(-6, 12);
        const float shift = below(2) ? any_float(-2, 10) : (float)below(9) / 2 - x * factor;
        CHECK(rg_step(x, factor, shift) == rg_step_in_full(x, factor, shift));
    }
}

int main(void) {
    check_steps();
    for (long i = 0; i < 1000000; i++) {
        const rg_f64_t a = any_double(),
                       b = below(9) ? any_double() : (a ^ RG_F64_SIGN) + (a ? below(3) : 0);
        const double x = as_double(a), y = as_double(b);
        const uint32_t count = word() / 2 + 1, bits = word();
        const int exponent = (int)below(160) - 100;
        CHECK(as_double(rg_f64_add(a, b)) == x + y);
        CHECK(as_double(rg_f64_multiply(a, b)) == x * y);
        CHECK(as_double(rg_f64_divide(a, count)) == x / count);
        CHECK(as_double(rg_f64_narrow(a)) == (float)x);
        CHECK(rg_f64_above(a, b) == (x > y));
        const double small = ldexp(x, -(int)below(100));
        rg_f64_t small_bits;
        memcpy(&small_bits, &small, sizeof small);
        const float floored = rg_float(rg_f64_float_below(small_bits));
        CHECK(floored <= small && nextafterf(floored, INFINITY) > small);
        CHECK(rg_float_from_fixed((int32_t)bits, exponent) ==
              (float)ldexp((int32_t)bits, exponent));
        const int64_t wide = (int32_t)bits * (int64_t)count;
        CHECK(rg_float_from_wide(wide, exponent) == ldexpf((float)wide, exponent));
        CHECK(rg_fraction(bits % count, count, 30) == ((uint64_t)(bits % count) << 30) / count);
        CHECK(fabs(rg_exp2((int32_t)bits, -26) / exp2(ldexp((int32_t)bits, -26)) - 1) < 2e-7);
        if (!isfinite(rg_float(bits))) continue;
        CHECK(as_double(rg_f64_from_float(bits)) == rg_float(bits));
        CHECK(rg_float_to_fixed(bits, exponent) ==
              fmin(fmax(floor(ldexp(rg_float(bits), exponent)), -0x1p30), 0x1p30));
    }
    return 0;
}
