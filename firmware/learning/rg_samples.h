/* The sample store. Samples below RG_CAPACITY are the user's, in RAM; the rest are the factory's,
 * in flash. Both are kept a feature at a time, which is how the trainer reads them. */
#ifndef RG_SAMPLES_H
#define RG_SAMPLES_H

#include "rg_codes.h"

RG_INLINE bool rg_is_own(size_t sample) {
    return !RG_FACTORY_SAMPLES || sample < RG_CAPACITY;
}

RG_INLINE rg_code_t rg_code(const rg_learner_t *l, size_t feature, size_t sample) {
#if RG_FACTORY_SAMPLES
    if (!rg_is_own(sample)) {
        return (rg_code_t)rg_get(RG_CONSTANT(RG_FACTORY_CODES[feature]), sample - RG_CAPACITY);
    }
#endif
    return l->code[feature][sample];
}

/* What the trees learn: a class, or the bits of a value, or in a blend of its residual. */
RG_INLINE rg_target_t rg_target(const rg_learner_t *l, size_t sample) {
#if RG_BLEND && RG_TASK == RG_REGRESS
    return rg_is_own(sample) ? l->work.trainer.residual[sample] : 0;
#else
#if RG_BLEND && RG_TASK == RG_CLASSIFY
    if (!rg_is_own(sample))
        return (rg_target_t)rg_get(RG_CONSTANT(RG_FACTORY_TARGETS), sample - RG_CAPACITY);
#endif
    return l->target[sample];
#endif
}

static inline void rg_sample_row(const rg_learner_t *l, size_t sample, rg_x_t *x) {
    for (size_t feature = 0; feature < RG_FEATURES; feature++)
        x[feature] = rg_decode(feature, rg_code(l, feature, sample));
}

/* The age rank of the sample that a full store gives up: the oldest of its largest class. Among
 * equally large classes the newcomer's own yields, so that no other class shrinks for it. */
static inline size_t rg_samples_victim(const rg_learner_t *l, rg_target_t newcomer) {
    size_t rank = 0;
#if RG_TASK == RG_CLASSIFY
    uint16_t most = 0;
    for (size_t i = 0; i < RG_CLASSES; i++) most = RG_MAX(most, l->class_count[i]);
    for (;; rank++) {
        const rg_target_t target = l->target[l->order[rank]];
        if (l->class_count[newcomer] == most ? target == newcomer : l->class_count[target] == most)
            break;
    }
#else
    (void)l;
    (void)newcomer;
#endif
    return rank;
}

/* Makes room for a new sample, and returns its slot for rg_samples_put. */
static inline size_t rg_samples_claim(rg_learner_t *l, rg_target_t target) {
    size_t slot = l->count;
    if (slot == RG_CAPACITY) {
        size_t rank = rg_samples_victim(l, target);
        slot = l->order[rank];
#if RG_TASK == RG_CLASSIFY
        l->class_count[l->target[slot]]--;
#endif
        if (rank < l->saved) l->saved--;
        for (; rank + 1 < RG_CAPACITY; rank++) l->order[rank] = l->order[rank + 1];
        l->count--;
    }
    l->order[l->count++] = (rg_slot_t)slot;
    l->target[slot] = target;
#if RG_TASK == RG_CLASSIFY
    l->class_count[target]++;
#endif
    l->changed = 1;
    return slot;
}

RG_INLINE void rg_samples_put(rg_learner_t *l, size_t slot, size_t feature, rg_code_t code) {
    l->code[feature][slot] = code;
#if RG_HISTOGRAM
    if (code > l->top_code) l->top_code = code;
#endif
}

RG_INLINE bool rg_is_finite(uint32_t bits) {
    return (bits & RG_INFINITY) != RG_INFINITY;
}

/* To trees NaN stands for a missing value, but nothing can be learned from an infinite one. */
static inline bool rg_row_is_usable(const rg_x_t *x) {
#if RG_FLOATS
    for (size_t feature = 0; feature < RG_FEATURES; feature++) {
        const uint32_t size = rg_bits(x[feature]) & ~RG_SIGN;
        if (RG_TREES ? size == RG_INFINITY : size >= RG_INFINITY) return false;
    }
#else
    (void)x;
#endif
    return true;
}

#endif
