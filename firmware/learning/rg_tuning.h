/* Learning by gradient descent on a network's last layers: what rg_learner.h asks of a method.
 *
 * Each training starts from the factory's weights, so it depends only on the samples. In a blend,
 * the factory's samples are mixed in, each with the factory network's own outputs as its target.
 * The model defines rg_net_prepare, rg_net_forward and rg_net_backward. */
#ifndef RG_TUNING_H
#define RG_TUNING_H

#include "rg_bank.h"
#include "rg_random.h"

enum { RG_BEGIN = RG_LEARN, RG_DESCEND, RG_JUDGE };

/* The outputs for a row that has been prepared. A NULL bank is the factory's. */
RG_OUTLINE void rg_tuned_outputs(const rg_bank_t *bank, const rg_x_t *x, float *values,
                                 float *history, float *y) {
    const float *scores =
        rg_net_forward(bank ? bank->weights : RG_FACTORY_WEIGHTS, !bank, x, values, history);
#if RG_TASK == RG_REGRESS
    *y = *scores;
#elif RG_SCORES == 1
    y[1] = rg_sigmoid(*scores);
    y[0] = 1.0f - y[1];
#else
    const size_t classes = bank ? (size_t)bank->classes : RG_FACTORY_CLASSES;
    rg_softmax_real(scores, classes, y);
    for (size_t i = classes; i < RG_CLASSES; i++) y[i] = 0.0f;
#endif
}

#if RG_TASK == RG_CLASSIFY
RG_INLINE size_t rg_tuned_class(const rg_bank_t *bank, const rg_x_t *x, float *values) {
    const float *scores =
        rg_net_forward(bank ? bank->weights : RG_FACTORY_WEIGHTS, !bank, x, values, NULL);
    return RG_SCORES == 1
               ? *scores > 0.0f
               : rg_largest(scores, bank && RG_SPARES ? (size_t)bank->classes : RG_FACTORY_CLASSES);
}
#endif

static inline void rg_tuning_load(rg_learner_t *l, size_t sample) {
    rg_trainer_t *t = &l->work.trainer;
    if (rg_is_own(sample)) { /* apart, so that the loop need not ask */
        for (size_t i = 0; i < RG_FEATURES; i++) t->row[i] = rg_decode(i, l->code[i][sample]);
    } else {
        rg_sample_row(l, sample, t->row);
    }
    rg_net_prepare(t->row, t->values);
}

/* Leaves the factory's outputs for the sample in `wanted`. */
RG_OUTLINE void rg_factory_outputs(rg_learner_t *l, size_t sample) {
    rg_trainer_t *t = &l->work.trainer;
    rg_tuning_load(l, sample);
    rg_tuned_outputs(NULL, t->row, t->values, NULL, t->wanted);
}

#if RG_TASK == RG_CLASSIFY
RG_INLINE bool rg_factory_doubts(rg_learner_t *l, size_t sample) {
    rg_factory_outputs(l, sample);
    return l->work.trainer.wanted[l->target[sample]] < 0.125f;
}
#else
RG_INLINE float rg_factory_value(rg_learner_t *l, size_t sample) {
    rg_factory_outputs(l, sample);
    return l->work.trainer.wanted[0];
}
#endif

/* Turns outputs into their errors: against the label of an own sample, else against the factory's
 * outputs. */
static inline void rg_tuning_errors(const rg_learner_t *l, size_t sample, float *y) {
    if (!rg_is_own(sample)) {
        for (size_t i = 0; i < RG_CLASSES; i++) y[i] -= l->work.trainer.wanted[i];
    } else if (RG_TASK == RG_CLASSIFY) {
        y[l->target[sample]] -= 1.0f;
    } else {
        y[0] -= rg_float(l->target[sample]);
    }
}

RG_INLINE float rg_tuning_weight(const rg_trainer_t *t, size_t sample) {
    return rg_is_own(sample) ? 1.0f : t->factory_weight;
}

#if RG_BLEND
RG_INLINE void rg_method_weigh(rg_learner_t *l, rg_bank_t *bank, uint8_t stance) {
    (void)bank;
    l->work.trainer.factory_weight = (float)rg_get(RG_CONSTANT(RG_STANCES[stance]), 1) /
                                     (float)rg_get(RG_CONSTANT(RG_STANCES[stance]), 0);
}
#endif

RG_INLINE void rg_method_start(rg_bank_t *bank) {
    for (size_t i = 0; i < RG_WEIGHTS; i++)
        bank->weights[i] = rg_real(RG_CONSTANT(RG_FACTORY_WEIGHTS), i);
}

/* One sample's step. The order is shuffled as the epoch goes. */
RG_OUTLINE void rg_tuning_descend(rg_learner_t *l, rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t drawn =
        t->cursor +
        (RG_SHUFFLE ? (size_t)(rg_random(&t->random) % (uint16_t)(t->samples - t->cursor)) : 0);
    const size_t sample = t->index[drawn];
    rg_descent_t descent = {bank->weights, t->scratch.moments, 1.0f, 0.0f};
    t->index[drawn] = t->index[t->cursor];
    t->index[t->cursor] = (rg_slot_t)sample;
    (rg_is_own(sample) ? rg_tuning_load : rg_factory_outputs)(l, sample);
    rg_tuned_outputs(bank, t->row, t->values, t->history, t->error);
    rg_tuning_errors(l, sample, t->error);
    if (RG_AUTOMATIC) descent.rate = (float)(RG_EPOCHS - t->epoch) / RG_EPOCHS;
    if (RG_OPTIMISER == RG_ADAM) {
        /* The sums of the powers of each beta so far, which is what the moments must be divided by.
         */
        t->first_sum = rg_mac(1.0f, t->first_sum, 0.9f);
        t->second_sum = rg_mac(1.0f, t->second_sum, 0.999f);
        descent.rate *= rg_sqrt(t->second_sum) / t->first_sum;
        descent.epsilon = rg_times(1e-8f, rg_sqrt(t->second_sum));
    }
    rg_net_backward(descent, t, t->error + (RG_TASK == RG_CLASSIFY && RG_SCORES == 1),
                    rg_tuning_weight(t, sample));
}

RG_INLINE float rg_tuning_loss(rg_learner_t *l, size_t sample, float *y) {
    float sum = 0.0f;
    rg_tuning_errors(l, sample, y);
    for (size_t i = 0; i < RG_CLASSES; i++) sum = rg_mac(sum, y[i], y[i]);
    return sum;
}

/* Adds one sample's squared errors, under the new weights and under the factory's. */
static inline void rg_tuning_judge(rg_learner_t *l, const rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t sample = t->index[t->cursor];
    rg_factory_outputs(l, sample);
    rg_tuned_outputs(bank, t->row, t->values, NULL, t->error);
    t->loss = rg_mac(t->loss, rg_tuning_loss(l, sample, t->error), rg_tuning_weight(t, sample));
    if (rg_is_own(sample)) t->factory_loss += rg_tuning_loss(l, sample, t->wanted);
}

/* Whether weights from a training, from storage or from the host can be used. */
static inline bool rg_bank_is_sound(const rg_learner_t *l, const rg_bank_t *bank) {
    for (size_t i = 0; i < RG_WEIGHTS; i++) {
        if (!rg_is_finite(rg_bits(bank->weights[i]))) return false;
    }
    return RG_TASK == RG_REGRESS ||
           (bank->classes + 1 > RG_FACTORY_CLASSES && bank->classes <= rg_labels_count(l));
}

/* What the next step costs, in a tree trainer's visits to a sample. */
RG_INLINE uint32_t rg_method_work(const rg_learner_t *l) {
    return (l->work.trainer.phase < RG_LEARN ? l->count : 0) + RG_STEP_WORK;
}

/* RG_OK once the bank is fit for service. */
RG_INLINE rg_status_t rg_method_step(rg_learner_t *l, rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    if (t->phase == RG_BEGIN) {
        for (size_t i = 0; i < sizeof t->scratch.moments / sizeof(float); i++)
            t->scratch.moments[i] = 0.0f;
        bank->classes = (uint32_t)rg_labels_count(l);
        t->random = UINT32_C(2463534242);
        t->phase++;
        return RG_BUSY;
    }
    if (t->phase == RG_DESCEND) {
        rg_tuning_descend(l, bank);
    } else {
        rg_tuning_judge(l, bank);
    }
    if (++t->cursor < t->samples) return RG_BUSY;
    t->cursor = 0;
    if (t->phase == RG_DESCEND) {
        t->phase += ++t->epoch == RG_EPOCHS;
        return RG_BUSY;
    }
    /* A blend must gain more on the user's samples than it strays on the factory's. Otherwise it
     * must only not have diverged. */
    const float slack = RG_TASK == RG_CLASSIFY ? 0.01f : 0.0f;
    const float most = RG_BLEND
                           ? t->factory_loss
                           : rg_mac(t->factory_loss + t->factory_loss, slack, (float)t->samples);
    return rg_is_finite(rg_bits(t->loss)) && t->loss < most && rg_bank_is_sound(l, bank) ? RG_OK
                                                                                         : RG_KEPT;
}

#endif
