/* Taking samples, and a whole retraining as a series of short steps.
 * The method, rg_growing.h for trees or rg_tuning.h for a network, is included first. */
#ifndef RG_LEARNER_H
#define RG_LEARNER_H

#include "rg_bank.h"
#include "rg_crc.h"
#if RG_BLEND
#include "rg_gate.h"
#endif

#define RG_NO_BUDGET UINT32_MAX

/* The label is as the model's calls give it: an integer, an enum, or the bits of a value. */
static inline rg_status_t rg_learner_add(rg_learner_t *l, const rg_x_t *x, uint32_t label) {
    if (l->activity) return RG_BUSY;
    if (!rg_row_is_usable(x)) return RG_INVALID;
#if RG_TASK == RG_CLASSIFY
    if (!RG_LABEL_BYTES) label = (uint32_t)rg_labels_find(l, label, NULL);
    if (label >= rg_labels_count(l)) return RG_SPARES && !RG_LABEL_BYTES ? RG_FULL : RG_INVALID;
#elif RG_TASK == RG_REGRESS
    if (!rg_is_finite(label)) return RG_INVALID;
#else
    label = 0;
#endif
    const size_t slot = rg_samples_claim(l, (rg_target_t)label);
    for (size_t feature = 0; feature < RG_FEATURES; feature++)
        rg_samples_put(l, slot, feature, rg_encode(feature, x[feature]));
    return RG_OK;
}

#if RG_SPARES && RG_LABEL_BYTES
static inline rg_status_t rg_learner_name_label(rg_learner_t *l, const char *text, int32_t *label) {
    uint8_t name[RG_LABEL_BYTES];
    size_t length = 0;
    if (l->activity) return RG_BUSY;
    while (text[length]) length++;
    const bool fits = length && length < sizeof name;
    rg_fill(name, 0, sizeof name);
    if (fits) rg_copy(name, text, length);
    const size_t index = rg_labels_find(l, rg_crc(0, text, length), fits ? name : NULL);
    if (index == RG_CLASSES) return fits ? RG_FULL : RG_INVALID;
    *label = (int32_t)index;
    return RG_OK;
}
#endif

#if RG_BLEND
/* One own sample's part in the survey. Returns false if the gate declines. */
static inline bool rg_survey_step(rg_learner_t *l, rg_bank_t *bank) {
    rg_trainer_t *t = &l->work.trainer;
    rg_survey_t *s = &t->scratch.survey;
    const size_t rank = t->cursor++, sample = l->order[rank];
    if (t->phase == RG_DEDUPLICATE) {
        rg_neighbours_prepare(l, sample);
        s->mark[sample] = rg_is_repeat(l, rank) ? RG_LEFT_OUT : 0;
        s->distinct += !s->mark[sample];
#if RG_TASK == RG_REGRESS
        rg_gate_residual(l, sample);
#endif
    } else if (!(s->mark[sample] & RG_LEFT_OUT)) {
        (t->phase == RG_EXAMINE ? rg_gate_examine : rg_gate_act)(l, rank);
    }
    if (t->cursor < l->count) return true;
    t->cursor = 0;
    if (t->phase++ != RG_EXAMINE) return true;
    const uint8_t stance = rg_gate_verdict(l);
    if (stance == RG_DECLINE) return false;
    rg_method_weigh(l, bank, stance);
    return true;
}
#endif

/* Fills the index array with the samples to learn from. */
static inline void rg_enlist(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    for (size_t i = 0; i < (size_t)l->count + RG_FACTORY_SAMPLES; i++) {
        const size_t sample = i < l->count ? l->order[i] : RG_CAPACITY + i - l->count;
#if RG_BLEND
        if (t->scratch.survey.mark[sample] & RG_LEFT_OUT) continue;
#endif
        t->index[t->samples++] = (rg_slot_t)sample;
    }
}

/* Does one step, and adds the samples that it visits to `spent`. */
static inline rg_status_t rg_train_step(rg_learner_t *l, uint32_t *spent) {
    rg_trainer_t *t = &l->work.trainer;
    rg_bank_t *bank = rg_idle_bank(l);
    *spent += 1u + rg_method_work(l);
    if (t->phase >= RG_LEARN) return rg_method_step(l, bank);
#if RG_BLEND
    if (t->phase == RG_MEASURE) {
        rg_neighbours_fit(l, t->feature++);
        t->phase += t->feature == RG_FEATURES;
        return RG_BUSY;
    }
    if (t->phase != RG_ENLIST) return rg_survey_step(l, bank) ? RG_BUSY : RG_KEPT;
#endif
    rg_enlist(l);
    t->phase++;
    return RG_BUSY;
}

/* Steps until the budget is spent. The steps are the same however they are sliced. */
RG_OUTLINE rg_status_t rg_learner_train(rg_learner_t *l, uint32_t budget) {
    rg_status_t status;
    uint32_t spent = 0;
    if (l->activity == RG_SAVING) return RG_BUSY;
    if (l->activity == RG_IDLE) {
        if (l->count < (RG_TASK == RG_ISOLATE ? 2 : 1)) return RG_KEPT;
        rg_fill(&l->work.trainer, 0,
                RG_BLEND ? sizeof(rg_trainer_t) : offsetof(rg_trainer_t, scratch));
        rg_method_start(rg_idle_bank(l));
        l->work.trainer.phase = RG_BLEND ? RG_MEASURE : RG_ENLIST;
        l->activity = RG_TRAINING;
    }
    do status = rg_train_step(l, &spent);
    while (status == RG_BUSY && (budget == RG_NO_BUDGET || spent < budget));
    if (status == RG_OK) rg_bank_go_live(l);
    if (status != RG_BUSY) l->activity = RG_IDLE;
    return status;
}

#endif
