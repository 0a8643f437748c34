/* Grows one tree straight into a bank's padded arrays: CART, depth first and left first.
 *
 * A node is only the range start to end - 1 of the index array, which is partitioned in place.
 * Features are drawn exactly as scikit-learn draws them, because that order breaks ties. */
#ifndef RG_BUILDER_H
#define RG_BUILDER_H

#include "rg_leaf.h"
#include "rg_splitter.h"

/* The larger of a count and a fraction of the tree's weight, rounded up. */
RG_INLINE uint16_t rg_at_least(uint16_t count, rg_f64_t fraction, uint16_t weight) {
    if (!fraction) return count;
    const rg_f64_t share = rg_f64_multiply(fraction, rg_f64_from_count(weight));
    const int32_t rounded = -rg_float_to_fixed(rg_f64_float_below(share | RG_F64_SIGN), 0);
    return (uint16_t)RG_MAX(rounded, (int32_t)count);
}

/* Opens the root over the first `count` entries of the index array. */
static inline void rg_builder_start(rg_trainer_t *t, size_t count) {
    t->start = 0;
    t->end = (uint16_t)count;
    t->number = 1;
    t->level = t->searching = 0;
    t->known = 0;
    for (size_t i = 0; i < RG_FEATURES; i++) t->features[i] = (rg_feature_t)i;
}

/* Moves on from a leaf. Returns false after the last one. */
static inline bool rg_builder_close_leaf(rg_trainer_t *t, rg_bank_t *bank) {
    size_t number = t->number;
    for (; number < RG_LEAVES; number *= 2) bank->threshold[t->tree][number - 1] = RG_TOP_CODE;
    bank->leaf[t->tree][number - RG_LEAVES] = rg_leaf(t, bank);
    t->searching = 0;
    for (; t->number & 1; t->level--) {
        if (t->number == 1) return false;
        t->number /= 2;
    }
    t->number++;
    t->start = t->end;
    t->end = t->parent_end[t->level - 1];
    t->known = t->parent_known[t->level - 1];
    return true;
}

/* Writes the best split, partitions the node by it, and moves to the left child. */
static inline void rg_builder_close_split(rg_learner_t *l, rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t node = t->number - 1u, feature = t->best_feature;
    const rg_code_t threshold = t->low == t->high ? t->low : rg_threshold_between(t->low, t->high);
    rg_slot_t *left = t->index + t->start, *right = t->index + t->end;
    bank->feature[t->tree][node] = (rg_offset_t)(feature * sizeof(rg_code_t));
    bank->threshold[t->tree][node] = threshold;
    bank->nan_right[t->tree][node / 8] |= (uint8_t)(t->nan_right << node % 8);
    while (left != right) {
        const rg_slot_t sample = *left;
        const rg_code_t code = rg_code(l, feature, sample);
        if (rg_is_missing(code) ? !t->nan_right : code <= threshold) {
            left++;
        } else {
            *left = *--right;
            *right = sample;
        }
    }
    t->parent_end[t->level] = t->end;
    t->parent_known[t->level++] = t->known;
    t->end = (uint16_t)(left - t->index);
    t->number *= 2;
    t->searching = 0;
}

/* Returns whether the node may be split. */
static inline bool rg_builder_open(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const bool mixed = rg_criterion_open(l);
    if (!t->level) {
        t->tree_weight = t->weight;
        const uint16_t leaf = rg_at_least(RG_MIN_LEAF, RG_MIN_LEAF_FRACTION, t->weight);
        const uint16_t split = rg_at_least(RG_MIN_SPLIT, RG_MIN_SPLIT_FRACTION, t->weight);
        t->min_leaf = rg_at_least(leaf, RG_MIN_WEIGHT_FRACTION, t->weight);
        t->min_split = rg_at_least((uint16_t)RG_MAX(split, 2u * leaf), RG_MIN_WEIGHT_FRACTION_TWICE,
                                   t->weight);
    }
    if (!mixed || t->level >= t->depth || t->weight < t->min_split) return false;
    t->undrawn = RG_FEATURES;
    t->visited = t->found = t->redrawn = 0;
    t->best_score = t->best_weight = 0;
#if RG_HISTOGRAM
    rg_histogram_open(l);
#endif
    return true;
}

RG_INLINE void rg_swap_features(rg_trainer_t *t, size_t a, size_t b) {
    const rg_feature_t feature = t->features[a];
    t->features[a] = t->features[b];
    t->features[b] = feature;
}

/* Searches the next feature. Returns false once the node has seen enough of them.
 *
 * `features` holds, in order: those known from the ancestors to be constant, of which `redrawn`
 * have come up again; those `found` constant here; those not yet drawn, up to `undrawn`; the rest.
 */
static inline bool rg_builder_draw(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    while (t->undrawn > t->known + t->found &&
           (t->visited < RG_MAX_FEATURES || t->visited <= t->found + t->redrawn)) {
        size_t drawn = t->redrawn + (size_t)(rg_random(&t->random) %
                                             (uint32_t)(t->undrawn - t->found - t->redrawn));
        t->visited++;
        if (drawn < t->known) {
            rg_swap_features(t, drawn, t->redrawn++);
            continue;
        }
        drawn += t->found;
        t->feature = t->features[drawn];
        rg_swap_features(t, drawn, rg_search(l) ? --t->undrawn : t->known + t->found++);
        return true;
    }
    /* The ancestors' constants get their order back, for the nodes that share those ancestors. */
    for (size_t i = 0; i < t->known; i++) t->features[i] = t->constants[i];
    for (; t->found; t->found--, t->known++) t->constants[t->known] = t->features[t->known];
    return false;
}

/* One pass over the open node's samples, or a few. Returns false once the tree is whole. */
static inline bool rg_builder_step(rg_learner_t *l, rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    if (!t->searching) {
        t->searching = rg_builder_open(l);
        if (t->searching) return true;
    } else if (rg_builder_draw(l)) {
        return true;
    } else if (t->best_weight && rg_criterion_gains(t)) {
        rg_builder_close_split(l, bank);
        return true;
    }
    return rg_builder_close_leaf(t, bank);
}

#endif
