/* The window that convolutions and pooling slide over a tensor of rows, columns and channels. */
#ifndef RG_WINDOW_H
#define RG_WINDOW_H

#include "rg_platform.h"

typedef struct {
    size_t size, kernel, stride, dilation, before, steps; /* `before` is the padding at the start */
} rg_axis_t;

/* A constant in each layer, so the compiler folds it away. */
typedef struct {
    rg_axis_t down, across;
    size_t channels;
} rg_window_t;

/* Where a tap of the kernel falls at a step. Within the padding, that is not below axis.size. */
RG_INLINE size_t rg_tap(rg_axis_t axis, size_t step, size_t tap) {
    return step * axis.stride + tap * axis.dilation - axis.before;
}

/* The inputs, padding included, under that many steps. */
RG_INLINE size_t rg_span(rg_axis_t axis, size_t steps) {
    return (steps - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
}

/* The taps from *first up to the one returned fall inside the tensor. */
RG_INLINE size_t rg_taps_inside(rg_axis_t axis, size_t step, size_t *first) {
    size_t end = axis.kernel;
    *first = 0;
    if (!axis.before && rg_tap(axis, axis.steps - 1, end - 1) < axis.size) return end;
    while (*first < end && rg_tap(axis, step, *first) >= axis.size) ++*first;
    while (end > *first && rg_tap(axis, step, end - 1) >= axis.size) end--;
    return end;
}

#endif
