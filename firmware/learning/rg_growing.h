/* Learning by growing trees: what rg_learner.h asks of a method. */
#ifndef RG_GROWING_H
#define RG_GROWING_H

#include "rg_builder.h"
#include "rg_learned.h"
#if RG_REVIEW
#include "rg_review.h"
#endif

enum { RG_PLANT = RG_LEARN, RG_GROW, RG_CHECK };

#if RG_BLEND && RG_TASK == RG_CLASSIFY
/* Whether the factory gives an own sample's label less than an eighth. */
static inline bool rg_factory_doubts(rg_learner_t *l, size_t sample) {
    rg_x_t x[RG_FEATURES];
    uint32_t votes[RG_CLASSES];
    rg_sample_row(l, sample, x);
    rg_clear(votes, RG_CLASSES);
    rg_factory_vote(x, 1, votes);
    return votes[l->target[sample]] < (uint32_t)RG_FACTORY_TREES << (RG_VOTE_BITS - 3);
}
#elif RG_BLEND && RG_TASK == RG_REGRESS
static inline float rg_factory_value(rg_learner_t *l, size_t sample) {
    rg_x_t x[RG_FEATURES];
    rg_sample_row(l, sample, x);
    return rg_factory_decide(x);
}
#endif

#if RG_BLEND
RG_INLINE void rg_method_weigh(rg_learner_t *l, rg_bank_t *bank, uint8_t stance) {
    l->work.trainer.own_weight = (uint8_t)rg_get(RG_CONSTANT(RG_STANCES[stance]), 0);
    bank->factory_weight = (rg_tree_weight_t)rg_get(RG_CONSTANT(RG_STANCES[stance]), 1);
    bank->weight = (rg_tree_weight_t)rg_get(RG_CONSTANT(RG_STANCES[stance]), 2);
}
#endif

RG_INLINE void rg_method_start(rg_bank_t *bank) {
    rg_fill(bank, 0, sizeof *bank);
    bank->trees = RG_TREES;
    bank->weight = 1;
}

/* Picks the next tree's samples, and opens its root. */
static inline void rg_plant(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    size_t count = t->samples;
    t->random = rg_get(RG_CONSTANT(RG_SEEDS), t->tree);
    t->depth = RG_DEPTH;
    for (size_t i = 0; RG_BOOTSTRAP && i < count; i++)
        t->index[i] = l->order[rg_random(&t->random) % count];
#if RG_TASK == RG_ISOLATE
    /* A blend draws as many of the user's as of the factory's, or the fewer would look unusual. */
    if (RG_BLEND) count = 2 * RG_MIN(count - RG_FACTORY_SAMPLES, RG_FACTORY_SAMPLES);
    count = RG_MIN(count, RG_SUBSAMPLE);
    for (size_t i = 0; i < count; i++) {
        size_t drawn = i + (size_t)(rg_random(&t->random) % (t->samples - i));
        while (RG_BLEND && rg_is_own(t->index[drawn]) != (i & 1))
            drawn = drawn + 1 < t->samples ? drawn + 1 : i;
        const rg_slot_t sample = t->index[drawn];
        t->index[drawn] = t->index[i];
        t->index[i] = sample;
    }
    while (t->depth > 1 && (size_t)1 << (t->depth - 1) >= count) t->depth--;
#endif
    rg_builder_start(t, count);
}

/* The samples that the next step visits. */
RG_INLINE uint32_t rg_method_work(const rg_learner_t *l) {
    const rg_trainer_t *t = &l->work.trainer;
    return t->phase == RG_GROW ? (uint32_t)(t->end - t->start) : l->count;
}

/* RG_OK once the bank is fit for service. */
RG_INLINE rg_status_t rg_method_step(rg_learner_t *l, rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    if (t->phase == RG_GROW) {
        if (!rg_builder_step(l, bank)) t->phase = ++t->tree < RG_TREES ? RG_PLANT : RG_CHECK;
        return RG_BUSY;
    }
    if (t->phase == RG_PLANT) {
        rg_plant(l);
        t->phase++;
        return RG_BUSY;
    }
#if RG_REVIEW
    rg_review_sample(l, bank, t->cursor++);
    if (t->cursor < t->samples) return RG_BUSY;
    if (!rg_review_verdict(l, bank)) return RG_KEPT;
#endif
    return RG_OK;
}

#endif
