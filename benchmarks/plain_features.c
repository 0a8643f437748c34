/* The window's features as one would write them by hand: floats, libm and a real FFT with a table.
 * The benchmark defines LENGTH, PADDED, BANDS and COSINES. */
#include <math.h>
#include <stddef.h>

static const float cosines[PADDED] = {COSINES};
#define COS(k) cosines[k]
#define SIN(k) cosines[((k) + 3 * PADDED / 4) % PADDED]

float features[4 * (8 + BANDS)];

/* Of PADDED / 2 complex values. */
static void fft(float *z) {
    for (size_t i = 0, j = 0; i < PADDED; i += 2) {
        size_t bit = PADDED / 2;
        if (i < j) {
            const float re = z[i], im = z[i + 1];
            z[i] = z[j], z[i + 1] = z[j + 1], z[j] = re, z[j + 1] = im;
        }
        for (; j & bit; bit >>= 1) j ^= bit;
        j |= bit;
    }
    for (size_t span = 2; span < PADDED; span *= 2) {
        for (size_t first = 0; first < span; first += 2) {
            const size_t k = first * (PADDED / 2) / span;
            for (size_t i = first; i < PADDED; i += 2 * span) {
                float *a = z + i, *b = a + span;
                const float re = k ? b[0] * COS(k) + b[1] * SIN(k) : b[0];
                const float im = k ? b[1] * COS(k) - b[0] * SIN(k) : b[1];
                b[0] = a[0] - re, b[1] = a[1] - im, a[0] += re, a[1] += im;
            }
        }
    }
}

static float *describe(float *x, int is_axis, float *y) {
    float sum = 0, squares = 0, steps = 0, low = x[0], high = x[0];
    unsigned zeros = 0, crossings = 0;
    for (size_t i = 0; i < LENGTH; i++) {
        sum += x[i];
        if (x[i] < low) low = x[i];
        if (x[i] > high) high = x[i];
        if (i) steps += fabsf(x[i] - x[i - 1]);
        if (i && is_axis) zeros += (x[i] < 0) != (x[i - 1] < 0);
    }
    const float mean = sum / LENGTH;
    for (size_t i = 0; i < LENGTH; i++) {
        x[i] -= mean;
        squares += x[i] * x[i];
        if (i) crossings += (x[i] < 0) != (x[i - 1] < 0);
    }
    *y++ = mean, *y++ = sqrtf(squares / LENGTH), *y++ = low, *y++ = high;
    *y++ = sqrtf(mean * mean + squares / LENGTH), *y++ = steps / (LENGTH - 1);
    if (is_axis) *y++ = (float)zeros;
    *y++ = (float)crossings;
#if BANDS
    for (size_t i = LENGTH; i < PADDED; i++) x[i] = 0;
    fft(x);
    for (size_t band = 0, k = 1; band < BANDS; band++) {
        float total = 0;
        for (; k <= (band + 1) * (PADDED / 2) / BANDS; k++) {
            const float *a = x + 2 * k % PADDED, *b = x + PADDED - 2 * k;
            const float p = a[1] + b[1], q = b[0] - a[0];
            const float re = a[0] + b[0] + p * COS(k) + q * SIN(k);
            const float im = a[1] - b[1] + q * COS(k) - p * SIN(k);
            total += k < PADDED / 2 ? re * re + im * im : (re * re + im * im) / 2;
        }
        *y++ = total * (0.5f / (LENGTH * PADDED));
    }
#endif
    return y;
}

void plain_features(const float *window) {
    float x[PADDED], *y = features;
    for (size_t axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < LENGTH; i++) x[i] = window[3 * i + axis];
        y = describe(x, 1, y);
    }
    for (size_t i = 0; i < LENGTH; i++, window += 3)
        x[i] = sqrtf(window[0] * window[0] + window[1] * window[1] + window[2] * window[2]);
    describe(x, 0, y);
}
