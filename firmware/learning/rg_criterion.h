/* How good a split is: Gini, entropy or squared error, in integers.
 *
 * A sweep moves a node's samples from its right side to its left, one by one. At any point its
 * score is a ratio, and higher is better. Classes use a sum of terms over each side's class
 * weights: w^2 for Gini, w log2 w for entropy. Regression uses the sum of the left side's targets.
 */
#ifndef RG_CRITERION_H
#define RG_CRITERION_H

#include "rg_f64.h"
#include "rg_samples.h"

typedef struct {
    rg_score_t left, right;
    uint32_t weight; /* on the left */
} rg_sweep_t;

RG_INLINE uint32_t rg_weight(const rg_trainer_t *t, size_t sample) {
    return RG_FACTORY_SAMPLES && rg_is_own(sample) ? t->own_weight : 1;
}

#if RG_TASK == RG_CLASSIFY
RG_INLINE rg_score_t rg_term(uint32_t weight) {
#if RG_ENTROPY
    return rg_get_pair(RG_CONSTANT(RG_TERMS), (size_t)weight); /* 32 bits after the point */
#else
    return weight * weight;
#endif
}

/* Sums up the node. Returns whether it holds more than one class. */
static inline bool rg_criterion_open(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    size_t present = 0;
    rg_fill(t->total, 0, sizeof t->total);
    for (size_t i = t->start, end = t->end; i < end; i++) {
        const size_t sample = t->index[i];
        t->total[rg_target(l, sample)] += (uint16_t)rg_weight(t, sample);
    }
    t->sum = t->weight = 0;
    for (size_t i = 0; i < RG_CLASSES; i++) {
        if (!t->total[i]) continue;
        t->present[present++] = (uint8_t)i;
        t->weight += t->total[i];
        t->sum += rg_term(t->total[i]);
    }
    t->classes = (uint8_t)present;
    /* A Gini numerator is at most weight^3 / 4. The bits left over become the score's fraction. */
    t->shift = 0;
    if (!RG_ENTROPY) {
        rg_score_t room = ((rg_score_t)t->weight * t->weight / 4 + 1) * (t->weight + 1u);
        for (; !(room >> (8 * sizeof room - 1)); room <<= 1) t->shift++;
    }
    return present > 1;
}

RG_INLINE rg_sweep_t rg_sweep_start(rg_trainer_t *t) {
    const rg_sweep_t sweep = {0, t->sum, 0};
    for (size_t i = 0; i < t->classes; i++) t->left[t->present[i]] = 0;
    return sweep;
}

/* Moves some of a class's total weight to the left. */
RG_INLINE void rg_sweep_shift(rg_sweep_t *sweep, uint16_t *on_left, uint32_t total,
                              uint32_t weight) {
    const uint32_t left = *on_left;
    *on_left = (uint16_t)(left + weight);
    sweep->weight += weight;
#if RG_ENTROPY
    sweep->left += rg_term(left + weight) - rg_term(left);
    sweep->right -= rg_term(total - left) - rg_term(total - left - weight);
#else
    const uint32_t growth = 2 * left + weight;
    sweep->left += weight * growth;
    sweep->right -= weight * (2 * total - growth);
#endif
}

RG_INLINE void rg_sweep_move(rg_learner_t *l, rg_sweep_t *sweep, size_t sample) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t label = rg_target(l, sample);
    rg_sweep_shift(sweep, &t->left[label], t->total[label], rg_weight(t, sample));
}

RG_INLINE rg_score_t rg_sweep_numerator(const rg_trainer_t *t, rg_sweep_t sweep) {
    const uint32_t rest = t->weight - sweep.weight;
#if RG_ENTROPY
    return rg_term(t->weight) + sweep.left + sweep.right - rg_term(sweep.weight) - rg_term(rest) +
           1024;
#else
    return (sweep.left * rest + sweep.right * sweep.weight) << t->shift;
#endif
}

#elif RG_TASK == RG_REGRESS
/* Puts the node's targets in `scaled`, as integers from 0 that fill 31 bits: a target is
 * (floor + scaled * 2^-spread) * 2^exponent. Returns whether they differ. */
static inline bool rg_criterion_open(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    uint32_t largest = 0;
    int32_t low = INT32_MAX, high = INT32_MIN;
    for (size_t i = t->start; i < t->end; i++)
        largest = RG_MAX(largest, rg_target(l, t->index[i]) & ~RG_SIGN);
    t->exponent = (int16_t)(rg_exponent(largest) - 6);
    for (size_t i = t->start; i < t->end; i++) {
        const int32_t fixed = rg_float_to_fixed(rg_target(l, t->index[i]), -t->exponent);
        low = RG_MIN(low, fixed);
        high = RG_MAX(high, fixed);
    }
    t->floor = low;
    for (t->spread = 0; high > low && !(((uint32_t)high - (uint32_t)low) << t->spread >> 30);)
        t->spread++;
    t->sum = t->weight = 0;
    for (size_t i = t->start; i < t->end; i++) {
        const size_t sample = t->index[i];
        const uint32_t fixed = (uint32_t)rg_float_to_fixed(rg_target(l, sample), -t->exponent);
        t->scaled[sample] = (fixed - (uint32_t)low) << t->spread;
        t->sum += (uint64_t)t->scaled[sample] * rg_weight(t, sample);
        t->weight += (uint16_t)rg_weight(t, sample);
    }
    for (t->shift = 0; (uint32_t)t->weight * t->weight / 4 >> t->shift;) t->shift++;
    return high > low;
}

RG_INLINE rg_sweep_t rg_sweep_start(rg_trainer_t *t) {
    const rg_sweep_t sweep = {0, 0, 0};
    (void)t;
    return sweep;
}

RG_INLINE void rg_sweep_move(rg_learner_t *l, rg_sweep_t *sweep, size_t sample) {
    const uint32_t weight = rg_weight(&l->work.trainer, sample);
    sweep->left += (uint64_t)l->work.trainer.scaled[sample] * weight;
    sweep->weight += weight;
}

/* The squared gap between the sides' means, times the square of the denominator. */
RG_INLINE rg_score_t rg_sweep_numerator(const rg_trainer_t *t, rg_sweep_t sweep) {
    const uint64_t actual = sweep.left * t->weight, even = t->sum * sweep.weight;
    const uint32_t gap = (uint32_t)((actual > even ? actual - even : even - actual) >> t->shift);
    return (uint64_t)gap * gap;
}

#else
/* An isolation tree takes any split, so only the weights matter. */
static inline bool rg_criterion_open(rg_learner_t *l) {
    l->work.trainer.weight = (uint16_t)(l->work.trainer.end - l->work.trainer.start);
    return true;
}

RG_INLINE rg_sweep_t rg_sweep_start(rg_trainer_t *t) {
    const rg_sweep_t sweep = {0, 0, 0};
    (void)t;
    return sweep;
}

RG_INLINE void rg_sweep_move(rg_learner_t *l, rg_sweep_t *sweep, size_t sample) {
    (void)l;
    (void)sample;
    sweep->weight++;
}

RG_INLINE rg_score_t rg_sweep_numerator(const rg_trainer_t *t, rg_sweep_t sweep) {
    (void)t;
    return sweep.weight;
}
#endif

RG_INLINE uint32_t rg_sweep_denominator(const rg_trainer_t *t, rg_sweep_t sweep) {
    return RG_ENTROPY ? 1 : sweep.weight * (t->weight - sweep.weight);
}

/* The test of the inner loops: false means that the split cannot beat the best one. */
RG_INLINE bool rg_sweep_contends(const rg_trainer_t *t, rg_sweep_t sweep) {
    return rg_sweep_numerator(t, sweep) >= t->best_score * rg_sweep_denominator(t, sweep);
}

RG_INLINE rg_sweep_t rg_best_sweep(const rg_trainer_t *t) {
    const rg_sweep_t best = {t->best_left, t->best_right, t->best_weight};
    return best;
}

#if RG_EXACT && RG_TASK == RG_CLASSIFY && !RG_ENTROPY
/* One side's weighted Gini impurity, with each rounding that scikit-learn's doubles make. */
RG_OUTLINE rg_f64_t rg_gini_side(uint32_t squares, uint32_t weight) {
    if (squares == weight * weight) return 0;
    const rg_f64_t purity = rg_f64_divide(rg_f64_from_count(squares), weight * weight);
    return rg_f64_multiply(rg_f64_from_count(weight), rg_f64_subtract(RG_F64_ONE, purity));
}

static inline rg_f64_t rg_gini(const rg_trainer_t *t, rg_sweep_t sweep) {
    return rg_f64_add(rg_gini_side((uint32_t)sweep.left, sweep.weight),
                      rg_gini_side((uint32_t)sweep.right, t->weight - sweep.weight));
}

/* For equal quotients. Where the ratios are equal too, scikit-learn's rounding picks the winner. */
RG_OUTLINE bool rg_wins_tie(const rg_trainer_t *t, const rg_sweep_t *sweep) {
    const rg_sweep_t best = rg_best_sweep(t);
    if (sweep->weight == best.weight && sweep->left == best.left && sweep->right == best.right)
        return false;
    if (sweep->weight == t->weight - best.weight && sweep->left == best.right &&
        sweep->right == best.left)
        return false;
    if (sizeof(rg_score_t) == 4) {
        const uint64_t mine =
            (uint64_t)rg_sweep_numerator(t, *sweep) * rg_sweep_denominator(t, best);
        const uint64_t theirs =
            (uint64_t)rg_sweep_numerator(t, best) * rg_sweep_denominator(t, *sweep);
        if (mine != theirs) return mine > theirs;
    }
    return rg_f64_above(rg_gini(t, best), rg_gini(t, *sweep));
}
#else
RG_INLINE bool rg_wins_tie(const rg_trainer_t *t, const rg_sweep_t *sweep) {
    (void)t;
    (void)sweep;
    return false;
}
#endif

/* Makes a contender the best split if it is strictly better. NaN goes to the heavier side. */
RG_INLINE bool rg_sweep_wins(rg_trainer_t *t, const rg_sweep_t *sweep) {
    const uint32_t rest = t->weight - sweep->weight;
    if (sweep->weight < t->min_leaf || rest < t->min_leaf) return false;
    const rg_score_t score = rg_sweep_numerator(t, *sweep) / rg_sweep_denominator(t, *sweep);
    if (t->best_weight && score == t->best_score && !rg_wins_tie(t, sweep)) return false;
    t->best_score = score;
    t->best_left = sweep->left;
    t->best_right = sweep->right;
    t->best_weight = (uint16_t)sweep->weight;
    t->best_feature = t->feature;
    t->nan_right = sweep->weight <= rest;
    return true;
}

#ifdef RG_MIN_DECREASE
/* Whether the best split lowers the whole tree's impurity by min_impurity_decrease. */
static inline bool rg_criterion_gains(const rg_trainer_t *t) {
#if RG_TASK == RG_REGRESS
    const int exponent = 2 * (t->shift - t->spread + t->exponent);
    const rg_f64_t gain = rg_f64_divide(rg_f64_round(0, t->best_score, exponent), t->weight);
#elif RG_ENTROPY
    const rg_f64_t gain =
        rg_f64_round(0, t->best_score - RG_MIN(t->best_score, t->sum + 1024), -32);
#else
    const rg_sweep_t best = rg_best_sweep(t);
    const uint32_t pairs = rg_sweep_denominator(t, best);
    const uint64_t excess =
        (uint64_t)(rg_sweep_numerator(t, best) >> t->shift) * t->weight - (uint64_t)t->sum * pairs;
    const rg_f64_t gain = rg_f64_divide(rg_f64_divide(rg_f64_from_count(excess), pairs), t->weight);
#endif
    return !rg_f64_above(RG_MIN_DECREASE, rg_f64_divide(gain, t->tree_weight));
}
#else
RG_INLINE bool rg_criterion_gains(const rg_trainer_t *t) {
    (void)t;
    return true;
}
#endif

#endif
