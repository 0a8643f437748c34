/* Distances between samples: the sum of each feature's gap, as a share of its range at the factory.
 */
#ifndef RG_NEIGHBOURS_H
#define RG_NEIGHBOURS_H

#include "rg_samples.h"

#define RG_MOST_NEIGHBOURS 16
/* Own samples are compared this far apart in age, so that the work stays linear. */
#define RG_WINDOW 512

/* Bits of a sample's mark. */
enum { RG_LEFT_OUT = 1, RG_CONTRADICTS = 2, RG_BACKED = 4 };

#if RG_FLOATS && !RG_QUANTISED
/* Gaps between keys say little, so floats are compared on an 8-bit grid. */
static inline void rg_neighbours_fit(rg_learner_t *l, size_t feature) {
    /* The factory's grid, widened where the user's samples lie beyond it. */
    const uint32_t grid = rg_get(RG_CONSTANT(RG_COARSE_GRID), feature);
    rg_code_t low = rg_key(rg_bits(rg_float_from_fixed((int32_t)grid >> 8, (int8_t)grid)));
    rg_code_t high =
        rg_key(rg_bits(rg_float_from_fixed(((int32_t)grid >> 8) + 0xfe, (int8_t)grid)));
    for (size_t sample = 0; sample < l->count; sample++) {
        const rg_code_t code = l->code[feature][sample];
        if (rg_is_missing(code)) continue;
        low = RG_MIN(low, code);
        high = RG_MAX(high, code);
    }
    for (int exponent = (int8_t)grid;; exponent++) {
        const int32_t offset = rg_float_to_fixed(rg_key_bits(low), -exponent);
        if (offset <= -0x800000 || offset >= 0x7fff00 ||
            rg_float_to_fixed(rg_key_bits(high), -exponent) > offset + 0xfe)
            continue;
        l->work.trainer.scratch.survey.grid[feature] = (uint32_t)offset << 8 | (uint8_t)exponent;
        return;
    }
}

static inline uint8_t rg_coarse(const rg_learner_t *l, size_t feature, size_t sample) {
    const rg_code_t code = rg_code(l, feature, sample);
    if (rg_is_missing(code)) return 0xff;
    return (uint8_t)rg_grid_step(l->work.trainer.scratch.survey.grid[feature], rg_key_bits(code),
                                 0xfe);
}

RG_INLINE void rg_neighbours_prepare(rg_learner_t *l, size_t sample) {
    uint8_t *coarse = l->work.trainer.scratch.survey.coarse[sample];
    for (size_t feature = 0; feature < RG_FEATURES; feature++)
        coarse[feature] = rg_coarse(l, feature, sample);
}

RG_INLINE int32_t rg_place(const rg_learner_t *l, size_t feature, size_t sample, bool own) {
    return own ? l->work.trainer.scratch.survey.coarse[sample][feature]
               : rg_coarse(l, feature, sample);
}
#else
RG_INLINE void rg_neighbours_fit(rg_learner_t *l, size_t feature) {
    (void)l;
    (void)feature;
}

RG_INLINE void rg_neighbours_prepare(rg_learner_t *l, size_t sample) {
    (void)l;
    (void)sample;
}

RG_INLINE int32_t rg_place(const rg_learner_t *l, size_t feature, size_t sample, bool own) {
    return own ? l->code[feature][sample] : rg_code(l, feature, sample);
}
#endif

/* From an own sample to another sample. It gives up once it reaches `enough`. */
RG_INLINE uint32_t rg_distance(const rg_learner_t *l, size_t from, size_t to, bool own,
                               uint32_t enough) {
    uint32_t distance = 0;
    for (size_t feature = 0; feature < RG_FEATURES && distance < enough; feature++) {
        const int32_t gap = rg_place(l, feature, from, true) - rg_place(l, feature, to, own);
        const uint32_t share =
            (uint32_t)(gap < 0 ? -gap : gap) * rg_get(RG_CONSTANT(RG_SCALES), feature);
        distance += RG_MIN(share, UINT32_C(1) << 17);
    }
    return distance;
}

/* Whether an earlier sample says the same. */
RG_OUTLINE bool rg_is_repeat(const rg_learner_t *l, size_t rank) {
    const size_t sample = l->order[rank];
    for (size_t earlier = rank - RG_MIN(rank, RG_WINDOW); earlier < rank; earlier++) {
        const size_t other = l->order[earlier];
        size_t feature = 0;
        while (feature < RG_FEATURES && l->code[feature][other] == l->code[feature][sample])
            feature++;
        if (feature == RG_FEATURES && l->target[other] == l->target[sample]) return true;
    }
    return false;
}

/* Finds up to `most` nearest among the other own samples, or among the factory's. Returns how many.
 */
RG_INLINE size_t rg_nearest(const rg_learner_t *l, size_t rank, bool own, size_t most,
                            rg_slot_t *found) {
    uint32_t distances[RG_MOST_NEIGHBOURS];
    const size_t sample = l->order[rank],
                 end = own ? RG_MIN((size_t)l->count, rank + RG_WINDOW) : RG_FACTORY_SAMPLES;
    size_t count = 0;
    for (size_t i = own ? rank - RG_MIN(rank, RG_WINDOW) : 0; i < end; i++) {
        const size_t other = own ? l->order[i] : RG_CAPACITY + i;
        if (own && (other == sample || l->work.trainer.scratch.survey.mark[other] & RG_LEFT_OUT))
            continue;
        const uint32_t enough = count < most ? UINT32_MAX : distances[most - 1];
        const uint32_t distance = rg_distance(l, sample, other, own, enough);
        if (distance >= enough) continue;
        size_t place = count < most ? count++ : most - 1;
        for (; place && distances[place - 1] > distance; place--) {
            distances[place] = distances[place - 1];
            found[place] = found[place - 1];
        }
        distances[place] = distance;
        found[place] = (rg_slot_t)other;
    }
    return count;
}

#endif
