/* Convolution and dense layers in int8.
 *
 * rg_slide calls a layer's tile for each few output pixels of a row. A core's own kernels replace
 * only the tile. The input's zero point is in the bias, so padding is filled with it. */
#ifndef RG_CONVOLUTION_INT8_H
#define RG_CONVOLUTION_INT8_H

#include "rg_move.h"
#include "rg_rescale.h"
#include "rg_window.h"

/* What one output pixel reads: `rows` by `runs` stretches of `length` bytes. */
typedef struct {
    size_t rows, row_pitch, runs, run_pitch, length;
    size_t pixel_pitch; /* from one output pixel's patch to the next one's */
} rg_patch_t;

typedef void (*rg_tile_t)(const int8_t *at, int8_t *y, uint32_t *scratch);

typedef struct {
    size_t pixels;  /* per tile */
    size_t outputs; /* channels */
    size_t band;    /* output pixels whose input is copied out at once; 0 without padding */
    size_t band_at; /* words into the scratch */
    int zero;       /* of the input */
} rg_tiling_t;

/* Copies out, with its padding, the input of `band` output pixels from `column` on. */
RG_INLINE void rg_fetch_band(rg_window_t w, rg_tiling_t t, const int8_t *x, size_t row,
                             size_t column, int8_t *band) {
    const rg_axis_t a = w.across;
    const size_t span = rg_span(a, t.band);
    const size_t start = column * a.stride; /* counted from the padding's start */
    const size_t before = RG_MIN(a.before - RG_MIN(start, a.before), span);
    const size_t skipped = RG_MIN(start - RG_MIN(start, a.before), a.size);
    const size_t inside = RG_MIN(span - before, a.size - skipped), after = span - before - inside;
    const bool sides =
        !row || t.band < a.steps; /* a whole row's padding is still there from the last */
    for (size_t i = 0; i < w.down.kernel; i++, band += span * w.channels) {
        const size_t line = rg_tap(w.down, row, i);
        if (line >= w.down.size) {
            rg_set(band, (uint8_t)t.zero, span * w.channels);
            continue;
        }
        if (before && sides) rg_set(band, (uint8_t)t.zero, before * w.channels);
        rg_move(band + before * w.channels, x + (line * a.size + skipped) * w.channels,
                inside * w.channels);
        if (after && sides)
            rg_set(band + (span - after) * w.channels, (uint8_t)t.zero, after * w.channels);
    }
}

/* A tile of a single row that touches no padding needs no copy, unless others share its band. */
RG_INLINE bool rg_reads_in_place(rg_window_t w, rg_tiling_t t, size_t line, size_t start) {
    const size_t span = rg_span(w.across, t.pixels);
    return w.down.kernel == 1 && t.band == t.pixels && span <= w.across.size &&
           line < w.down.size && start <= w.across.size - span;
}

/* A row's last tile steps back, so that every tile is whole. */
RG_INLINE void rg_slide(rg_window_t w, rg_tiling_t t, rg_tile_t tile, const int8_t *x, int8_t *y,
                        uint32_t *scratch) {
    const size_t width = w.across.steps, pitch = w.across.stride * w.channels;
    for (size_t row = 0; row < w.down.steps; row++, y += width * t.outputs) {
        size_t first = 0;
        for (size_t column = 0; column < width; column += t.pixels) {
            if (width % t.pixels && column > width - t.pixels) column = width - t.pixels;
            const size_t line = rg_tap(w.down, row, 0), start = rg_tap(w.across, column, 0);
            const int8_t *at;
            if (!t.band || rg_reads_in_place(w, t, line, start)) {
                at = x + (line * w.across.size + start) * w.channels;
            } else {
                int8_t *band = (int8_t *)(scratch + t.band_at);
                if (!column || (t.band < width && column + t.pixels > first + t.band))
                    rg_fetch_band(w, t, x, row, first = column, band);
                at = band + (column - first) * pitch;
            }
            tile(at, y + column * t.outputs, scratch);
        }
    }
}

/* The portable tile of one pixel. The weights are a patch per output channel. */
RG_INLINE void rg_tile(rg_patch_t p, rg_table_t weights, size_t outputs, rg_outlet_t outlet,
                       const int8_t *at, int8_t *y) {
    size_t next = 0;
    for (size_t channel = 0; channel < outputs; channel++) {
        int32_t sum = 0;
        for (size_t i = 0; i < p.rows; i++) {
            for (size_t j = 0; j < p.runs; j++, next += p.length) {
                const int8_t *in = at + i * p.row_pitch + j * p.run_pitch;
                RG_UNROLL_FOR_SPEED(4)
                for (size_t k = 0; k < p.length; k++)
                    sum += in[k] * (int8_t)rg_get(weights, next + k);
            }
        }
        y[channel] = rg_pour(outlet, rg_spout(outlet, channel), sum);
    }
}

/* The same where each input channel has `fan` outputs of its own. A run is one tap. */
RG_INLINE void rg_tile_depthwise(rg_patch_t p, rg_table_t weights, size_t fan, rg_outlet_t outlet,
                                 const int8_t *at, int8_t *y) {
    size_t next = 0;
    for (size_t channel = 0; channel < p.length * fan; channel++) {
        int32_t sum = 0;
        RG_UNROLL_FOR_SPEED(3)
        for (size_t i = 0; i < p.rows; i++) {
            const int8_t *in = at + i * p.row_pitch + channel / fan;
            RG_UNROLL_FOR_SPEED(5)
            for (size_t j = 0; j < p.runs; j++)
                sum += in[j * p.run_pitch] * (int8_t)rg_get(weights, next++);
        }
        y[channel] = rg_pour(outlet, rg_spout(outlet, channel), sum);
    }
}

#endif
