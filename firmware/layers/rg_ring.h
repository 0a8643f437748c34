/* The latest RG_LENGTH samples. The model defines rg_ring_t and RG_HOP. */
#ifndef RG_RING_H
#define RG_RING_H

#include "rg_signal.h"

/* RG_OK when the ring has first filled, and after each RG_HOP more samples. */
static inline rg_status_t rg_ring_push(rg_ring_t *ring, const rg_reading_t *x) {
    rg_reading_t *slot = ring->samples + (size_t)ring->oldest * RG_CHANNELS;
#if RG_FLOAT_READINGS
    for (size_t i = 0; i < RG_CHANNELS; i++) {
        if ((rg_bits(x[i]) & RG_INFINITY) == RG_INFINITY) return RG_INVALID;
    }
#endif
    for (size_t i = 0; i < RG_CHANNELS; i++) slot[i] = x[i];
    if (++ring->oldest == RG_LENGTH) ring->oldest = 0;
    if (++ring->count == RG_LENGTH + RG_HOP) ring->count = RG_LENGTH;
    return ring->count == RG_LENGTH ? RG_OK : RG_BUSY;
}

#endif
