/* The features of one signal in a window. All of it is in integers, so every core gives the same
 * bits, and the mean is taken out before anything is squared, so an offset costs no precision.
 *
 * The model defines RG_BANDS, RG_PADDED, RG_SINES, and RG_COMPUTED: all that any signal wants. */
#ifndef RG_FEATURES_H
#define RG_FEATURES_H

#include "rg_signal.h"

/* A feature's bit in a set of them. The bands follow. */
enum {
    RG_STAT_MEAN,
    RG_STAT_STD,
    RG_STAT_MIN,
    RG_STAT_MAX,
    RG_STAT_RMS,
    RG_STAT_STEP,
    RG_STAT_ZERO_CROSSINGS,
    RG_STAT_MEAN_CROSSINGS,
    RG_STAT_BAND
};
#define RG_WANTS(wanted, statistic) ((RG_COMPUTED & (wanted)) >> RG_STAT_##statistic & 1)
#define RG_WANTS_BANDS(wanted) ((RG_COMPUTED & (wanted)) >> RG_STAT_BAND)

/* total / count, as the result times 2^*exponent. The exponent keeps its parity, for a root. */
RG_OUTLINE int32_t rg_average(uint64_t total, uint32_t count, int *exponent) {
    if (!total) return 0;
    for (; total >> 37; total >>= 8) *exponent += 8;
    for (; total >> 31; total >>= 2) *exponent += 2;
    uint32_t part = (uint32_t)total;
    for (; !(part >> 29); part <<= 2) *exponent -= 2;
    return (int32_t)(part / count);
}

RG_OUTLINE uint32_t rg_scaled_bits(int32_t value, int exponent) {
    return rg_bits(rg_float_from_fixed(value, exponent));
}

/* How often the values pass from below the level to at or above it, or back. */
RG_OUTLINE uint32_t rg_crossings(const int32_t *values, int32_t level) {
    uint32_t count = 0;
    for (size_t i = 1; i < RG_LENGTH; i++)
        count += (((uint32_t)values[i - 1] - (uint32_t)level) ^
                  ((uint32_t)values[i] - (uint32_t)level)) >>
                 31;
    return rg_scaled_bits((int32_t)count, 0);
}

RG_INLINE uint32_t rg_mean_step(const int32_t *values, int exponent) {
    uint64_t total = 0;
    for (size_t i = 1; i < RG_LENGTH; i++) total += rg_size_of(values[i] - values[i - 1]);
    const int32_t step = rg_average(total, RG_LENGTH - 1, &exponent);
    return rg_scaled_bits(step, exponent);
}

/* The mean, rounded down, and 16 more bits of it. */
RG_INLINE int32_t rg_mean(const int32_t *values, uint32_t *fraction) {
    const uint32_t lift = UINT32_C(1) << 30;
    uint64_t total = 0;
    for (size_t i = 0; i < RG_LENGTH; i++) total += (uint32_t)values[i] + lift;
    const uint32_t high = (uint32_t)(total >> 16);
    const uint32_t low = (high % RG_LENGTH) << 16 | ((uint32_t)total & 0xffff);
    *fraction = ((low % RG_LENGTH) << 16) / RG_LENGTH;
    return (int32_t)(((high / RG_LENGTH) << 16) + low / RG_LENGTH - lift);
}

/* Takes the mean out, and scales what is left to within 2^30. Returns its exponent. */
RG_INLINE int rg_centre(int32_t *values, int32_t mean, uint32_t fraction, int exponent) {
    uint32_t reach = 1;
    unsigned up = 0;
    for (size_t i = 0; i < RG_LENGTH; i++) reach |= rg_size_of(values[i] -= mean);
    if (reach >> 30) {
        for (size_t i = 0; i < RG_LENGTH; i++) values[i] >>= 1;
        return exponent + 1;
    }
    for (; !(reach >> 29); reach <<= 1) up++;
    fraction = up < 16 ? fraction >> (16 - up) : fraction << (up - 16);
    for (size_t i = 0; i < RG_LENGTH; i++)
        values[i] = (int32_t)(((uint32_t)values[i] << up) - fraction);
    return exponent - (int)up;
}

/* Of centred values, as the result times 2^*exponent. */
RG_INLINE uint32_t rg_deviation(const int32_t *values, int *exponent) {
    uint64_t total = 0;
    int scale = 30;
    for (size_t i = 0; i < RG_LENGTH; i++) {
        const uint32_t size = rg_size_of(values[i]), high = size >> 15;
        total += high * high + (high * (size & 0x7fff) >> 14);
    }
    const uint32_t variance = (uint32_t)rg_average(total, RG_LENGTH, &scale);
    *exponent += scale / 2 - 15;
    return rg_root((uint64_t)variance << 30);
}

#if RG_COMPUTED >> 8
#include "rg_spectrum.h"

/* Equal shares of the bins from 1 up. Together the bands make the variance. */
RG_INLINE void rg_bands(int32_t *values, int exponent, uint32_t wanted, uint32_t *found) {
    for (size_t i = RG_LENGTH; i < RG_PADDED; i++) values[i] = 0;
    rg_fft(values, RG_SINES);
    for (size_t band = 0, k = 1; wanted; band++, wanted >>= 1) {
        const size_t last = (size_t)((uint32_t)(band + 1) * (RG_PADDED / 2) / RG_BANDS);
        uint64_t total = 0;
        int scale = 2 * exponent + RG_PADDED_BITS;
        for (; wanted & 1 && k <= last; k++) total += rg_power(values, RG_SINES, k);
        const int32_t energy = rg_average(total, RG_LENGTH, &scale);
        found[band] = rg_scaled_bits(energy, scale);
        k = last + 1;
    }
}
#endif

RG_INLINE void rg_describe(const rg_signal_t *s, uint32_t wanted, uint32_t *found) {
    int32_t *values = s->values;
    uint32_t fraction;
    found[RG_STAT_MIN] = s->low;
    found[RG_STAT_MAX] = s->high;
    if (RG_WANTS(wanted, STEP)) found[RG_STAT_STEP] = rg_mean_step(values, s->exponent);
    if (RG_WANTS(wanted, ZERO_CROSSINGS)) found[RG_STAT_ZERO_CROSSINGS] = rg_crossings(values, 0);
    const bool spread = RG_WANTS(wanted, STD) || RG_WANTS(wanted, RMS);
    const bool centred = spread || RG_WANTS_BANDS(wanted);
    if (!centred && !RG_WANTS(wanted, MEAN) && !RG_WANTS(wanted, MEAN_CROSSINGS)) return;
    const int32_t mean = rg_mean(values, &fraction);
    const int32_t level = s->base ? s->base + (mean >> RG_FINE_BITS) : mean;
    const int unit = s->exponent + (s->base ? RG_FINE_BITS : 0);
    found[RG_STAT_MEAN] = rg_scaled_bits(level, unit);
    if (RG_WANTS(wanted, MEAN_CROSSINGS))
        found[RG_STAT_MEAN_CROSSINGS] = rg_crossings(values, mean + (fraction != 0));
    if (!centred) return;
    const int exponent = rg_centre(values, mean, fraction, s->exponent);
    if (spread) {
        int scale = exponent;
        const uint32_t deviation = rg_deviation(values, &scale);
        found[RG_STAT_STD] = rg_scaled_bits((int32_t)deviation, scale);
        if (RG_WANTS(wanted, RMS)) {
            /* On a scale one bit coarser than the signal's, where the sum cannot overflow. */
            const int down = unit + 1 - scale;
            const uint32_t part = down < 0 ? deviation << -down : down < 32 ? deviation >> down : 0;
            const uint32_t rms = rg_root(rg_square(rg_size_of(level) >> 1) + rg_square(part));
            found[RG_STAT_RMS] = rg_scaled_bits((int32_t)rms, unit + 1);
        }
    }
#if RG_COMPUTED >> 8
    if (RG_WANTS_BANDS(wanted))
        rg_bands(values, exponent, RG_WANTS_BANDS(wanted), found + RG_STAT_BAND);
#endif
}

/* Writes a float for each feature in `places`: 0 unless it is wanted, and NaN if a reading is not
 * finite. It uses up the signal's values. */
RG_OUTLINE void rg_features(const rg_signal_t *s, uint32_t places, uint32_t wanted, float *y) {
    uint32_t found[RG_STAT_BAND + RG_BANDS];
    if (wanted) rg_describe(s, wanted, found);
    for (size_t i = 0; places; i++, places >>= 1, wanted >>= 1) {
        if (places & 1) *y++ = rg_float(!(wanted & 1) ? 0 : s->finite ? found[i] : RG_NAN);
    }
}

#endif
