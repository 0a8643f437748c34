/* One signal of a window of sensor samples, as integers that share an exponent.
 *
 * The model defines rg_reading_t and RG_FLOAT_READINGS, RG_LENGTH and RG_CHANNELS. Samples lie one
 * after another in a ring, which for a plain array starts at 0. */
#ifndef RG_SIGNAL_H
#define RG_SIGNAL_H

#include "rg_float.h"
#include "rg_wide.h"

#define RG_FINE_BITS 10

typedef struct {
    const rg_reading_t *samples;
    size_t oldest;
    int32_t *values; /* RG_LENGTH of them, oldest first; each stands for value * 2^exponent */
    int exponent;
    int32_t base;       /* if not 0, they are on top of this, which has RG_FINE_BITS fewer */
    uint32_t low, high; /* the bits of the extremes */
    bool finite;
} rg_signal_t;

/* Finds a channel's extremes, and returns the bits of its largest size. */
RG_OUTLINE uint32_t rg_signal_range(rg_signal_t *s, size_t channel) {
    const rg_reading_t *x = s->samples + channel;
    int32_t low = INT32_MAX, high = INT32_MIN;
    for (size_t i = 0; i < (size_t)RG_LENGTH * RG_CHANNELS; i += RG_CHANNELS) {
#if RG_FLOAT_READINGS
        const int32_t key = (int32_t)(rg_key(rg_bits(x[i])) ^ RG_SIGN);
#else
        const int32_t key = x[i];
#endif
        if (key < low) low = key;
        if (key > high) high = key;
    }
#if RG_FLOAT_READINGS
    s->low = rg_key_bits((uint32_t)low ^ RG_SIGN);
    s->high = rg_key_bits((uint32_t)high ^ RG_SIGN);
#else
    s->low = rg_bits(rg_float_from_fixed(low, 0));
    s->high = rg_bits(rg_float_from_fixed(high, 0));
#endif
    return RG_MAX(s->low & ~RG_SIGN, s->high & ~RG_SIGN);
}

/* Chooses the exponent that puts the largest size just below 2^30. */
RG_INLINE void rg_signal_scale(rg_signal_t *s, uint32_t peak) {
    s->base = 0;
    s->finite = peak < RG_INFINITY;
    s->exponent = peak ? rg_exponent(peak) - 6 : 0;
}

/* A reading's size on that scale. Only zero becomes zero, so that every sign survives. */
RG_INLINE uint32_t rg_reading_size(rg_reading_t reading, int exponent) {
#if RG_FLOAT_READINGS
    const uint32_t bits = rg_bits(reading), size = rg_mantissa(bits) << 6;
    const unsigned shift = (unsigned)(exponent + 6 - rg_exponent(bits));
    return shift < 30 && size >> shift ? size >> shift : size != 0;
#else
    return rg_size_of(reading) << -exponent;
#endif
}

RG_INLINE size_t rg_signal_next(size_t at) {
    return at + RG_CHANNELS == (size_t)RG_LENGTH * RG_CHANNELS ? 0 : at + RG_CHANNELS;
}

RG_OUTLINE void rg_signal_channel(rg_signal_t *s, size_t channel) {
    rg_signal_scale(s, rg_signal_range(s, channel));
    const rg_reading_t *x = s->samples + channel;
    const int exponent = s->exponent;
    int32_t *value = s->values, *end = value + RG_LENGTH;
    for (size_t at = s->oldest * RG_CHANNELS; value < end; at = rg_signal_next(at)) {
        const int32_t size = (int32_t)rg_reading_size(x[at], exponent);
#if RG_FLOAT_READINGS
        *value++ = rg_bits(x[at]) & RG_SIGN ? -size : size;
#else
        *value++ = x[at] > 0 ? size : -size;
#endif
    }
}

RG_OUTLINE uint64_t rg_signal_norm(const rg_signal_t *s, size_t at, const size_t *axes) {
    const rg_reading_t *x = s->samples + at;
    return rg_square(rg_reading_size(x[axes[0]], s->exponent)) +
           rg_square(rg_reading_size(x[axes[1]], s->exponent)) +
           rg_square(rg_reading_size(x[axes[2]], s->exponent));
}

/* For a length that barely varies: what the roots left over gives each more bits. */
RG_INLINE void rg_signal_refine(rg_signal_t *s, const size_t *axes, int32_t base) {
    for (size_t i = 0, at = s->oldest * RG_CHANNELS; i < RG_LENGTH; i++, at = rg_signal_next(at)) {
        const int32_t length = s->values[i];
        const int64_t rest = (int64_t)(rg_signal_norm(s, at, axes) - rg_square((uint32_t)length));
        s->values[i] = (length - base) * (1 << RG_FINE_BITS) +
                       (int32_t)(rest >> 4) / (length >> (RG_FINE_BITS + 3));
    }
    s->base = base;
    s->exponent -= RG_FINE_BITS;
}

/* The length of the vector whose axes are these channels. */
RG_OUTLINE void rg_signal_magnitude(rg_signal_t *s, size_t a, size_t b, size_t c) {
    const size_t axes[3] = {a, b, c};
    uint32_t low = UINT32_MAX, high = 0, peak = 0;
    for (size_t i = 0; i < 3; i++) {
        const uint32_t size = rg_signal_range(s, axes[i]);
        if (size > peak) peak = size;
    }
    rg_signal_scale(s, peak);
    for (size_t i = 0, at = s->oldest * RG_CHANNELS; i < RG_LENGTH; i++, at = rg_signal_next(at)) {
        const uint32_t length = rg_root(rg_signal_norm(s, at, axes));
        if (length < low) low = length;
        if (length > high) high = length;
        s->values[i] = (int32_t)length;
    }
    s->low = rg_bits(rg_float_from_fixed((int32_t)low, s->exponent));
    s->high = rg_bits(rg_float_from_fixed((int32_t)high, s->exponent));
    if (low >> 28 && !((high - low) >> 19)) rg_signal_refine(s, axes, (int32_t)low);
}

#endif
