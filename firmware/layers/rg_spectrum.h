/* The power spectrum of RG_PADDED real values, by a fixed-point FFT of half as many complex ones.
 * `sines` is a quarter of a wave over RG_PADDED points, times 2^31. */
#ifndef RG_SPECTRUM_H
#define RG_SPECTRUM_H

#include "rg_table.h"
#include "rg_wide.h"

typedef struct {
    int32_t re, im;
} rg_complex_t;

/* e^(-2 pi i k / RG_PADDED), for k up to half of RG_PADDED. */
RG_INLINE rg_complex_t rg_twiddle(rg_table_t sines, size_t k) {
    const size_t quarter = RG_PADDED / 4;
    rg_complex_t w;
    w.re = k > quarter ? -(int32_t)rg_get(sines, k - quarter) : (int32_t)rg_get(sines, quarter - k);
    w.im = -(int32_t)rg_get(sines, k > quarter ? 2 * quarter - k : k);
    return w;
}

/* Half of the product. */
RG_INLINE rg_complex_t rg_turn(int32_t re, int32_t im, rg_complex_t w) {
    rg_complex_t turned;
    turned.re = rg_product_high(re, w.re) - rg_product_high(im, w.im);
    turned.im = rg_product_high(re, w.im) + rg_product_high(im, w.re);
    return turned;
}

/* In place, on values within 2^30 of zero. Each stage halves them, so that none overflows. */
RG_INLINE void rg_fft(int32_t *z, rg_table_t sines) {
    for (size_t i = 0, j = 0; i < RG_PADDED; i += 2) {
        size_t bit = RG_PADDED / 2;
        for (size_t part = 0; i < j && part < 2; part++) {
            const int32_t held = z[i + part];
            z[i + part] = z[j + part];
            z[j + part] = held;
        }
        for (; j & bit; bit >>= 1) j ^= bit;
        j |= bit;
    }
    for (size_t span = 2, step = RG_PADDED / 2; span < RG_PADDED; span *= 2, step /= 2) {
        for (size_t first = 0, k = 0; first < span; first += 2, k += step) {
            const rg_complex_t w = rg_twiddle(sines, k);
            for (size_t i = first; i < RG_PADDED; i += 2 * span) {
                int32_t *a = z + i, *b = a + span;
                const int32_t re = a[0] >> 1, im = a[1] >> 1;
                rg_complex_t turned;
                if (k & (RG_PADDED / 4 - 1)) {
                    turned = rg_turn(b[0], b[1], w);
                } else { /* by no turn, or a quarter of one */
                    turned.re = (k ? b[1] : b[0]) >> 1;
                    turned.im = (k ? -b[0] : b[1]) >> 1;
                }
                a[0] = re + turned.re;
                a[1] = im + turned.im;
                b[0] = re - turned.re;
                b[1] = im - turned.im;
            }
        }
    }
}

/* After rg_fft: |X[k] / RG_PADDED|^2 for k from 1 to half of RG_PADDED, with its mirror image's. */
RG_INLINE uint64_t rg_power(const int32_t *z, rg_table_t sines, size_t k) {
    const int32_t *a = z + (2 * k & (RG_PADDED - 1)), *b = z + (RG_PADDED - 2 * k);
    const rg_complex_t odd =
        rg_turn((a[1] >> 1) + (b[1] >> 1), (b[0] >> 1) - (a[0] >> 1), rg_twiddle(sines, k));
    const uint64_t power = rg_square(rg_size_of((a[0] >> 2) + (b[0] >> 2) + odd.re)) +
                           rg_square(rg_size_of((a[1] >> 2) - (b[1] >> 2) + odd.im));
    return k < RG_PADDED / 2 ? 2 * power : power;
}

#endif
