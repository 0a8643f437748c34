/* The last look at new trees, a sample at a time, before they go into service. */
#ifndef RG_REVIEW_H
#define RG_REVIEW_H

#include "rg_learned.h"

#if RG_TASK == RG_ISOLATE
static inline void rg_review_sample(rg_learner_t *l, const rg_bank_t *bank, size_t position) {
    rg_x_t x[RG_FEATURES];
    rg_sample_row(l, l->work.trainer.index[position], x);
    l->work.trainer.scratch.path[position] = rg_learned_path(bank, x);
}

/* Sets the path under which a row is an anomaly: the usual one, or the contamination's quantile.
 * In a blend the quantile holds among the user's samples and among the factory's. */
static inline bool rg_review_verdict(rg_learner_t *l, rg_bank_t *bank) {
    const rg_trainer_t *t = &l->work.trainer;
    const uint32_t own =
        ((uint32_t)(t->samples - RG_FACTORY_SAMPLES) * RG_CONTAMINATION + 0x8000) >> 16;
    const uint32_t factory = ((uint32_t)RG_FACTORY_SAMPLES * RG_CONTAMINATION + 0x8000) >> 16;
    bank->shortest_normal = bank->usual_path =
        RG_TREES * rg_get(RG_CONSTANT(RG_PATHS), t->tree_weight);
    if (!RG_CONTAMINATION) return true;
    bank->shortest_normal = 0;
    for (uint32_t bit = UINT32_C(1) << 24; bit; bit >>= 1) {
        uint32_t shorter[2] = {0, 0};
        for (size_t i = 0; i < t->samples; i++)
            shorter[rg_is_own(t->index[i])] += t->scratch.path[i] < (bank->shortest_normal | bit);
        if (shorter[0] <= factory && shorter[1] <= own) bank->shortest_normal |= bit;
    }
    return true;
}
#else
/* The new trees are judged on the samples that grew them, which flatters them. So a sample that
 * they break weighs as much as this many that they mend. */
#define RG_COST_OF_BREAKING 3

/* Trees too few or too shallow to hold the factory's knowledge must earn their place. */
static inline void rg_review_sample(rg_learner_t *l, const rg_bank_t *bank, size_t position) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t sample = t->index[position];
    rg_x_t x[RG_FEATURES];
    rg_sample_row(l, sample, x);
    /* The factory's samples stand for all that the user did not show. */
    const int32_t weight = (int32_t)rg_weight(t, sample);
    const bool is_right = rg_learned_decide(bank, x) == rg_target(l, sample);
    const bool was_right = rg_factory_decide(x) == rg_target(l, sample);
    if (is_right != was_right) t->lead += is_right ? weight : -RG_COST_OF_BREAKING * weight;
}

RG_INLINE bool rg_review_verdict(rg_learner_t *l, rg_bank_t *bank) {
    (void)bank;
    return l->work.trainer.lead > 0;
}
#endif

#endif
