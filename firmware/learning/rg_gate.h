/* The blend's judgement of the user's samples: whether to learn from them, and how far to trust
 * them over the factory. docs/learning.md gives the rule and its measurements.
 *
 * rg_gate_examine sees each distinct sample, rg_gate_verdict then picks a stance, and
 * rg_gate_act sees each sample again. */
#ifndef RG_GATE_H
#define RG_GATE_H

#include "rg_f64.h"
#include "rg_labels.h"
#include "rg_neighbours.h"

/* The first three are rows of RG_STANCES. */
enum { RG_SOME_CLASSES, RG_ALL_CLASSES, RG_OVERRULE, RG_DECLINE };

#if RG_TASK == RG_CLASSIFY
/* A sample is backed when its nearest neighbour has its label: noise seldom is, and a habit is. */
static inline void rg_gate_examine(rg_learner_t *l, size_t rank) {
    rg_survey_t *s = &l->work.trainer.scratch.survey;
    const size_t sample = l->order[rank], label = l->target[sample];
    rg_slot_t nearest = 0;
    s->taught[label]++;
    if (!rg_nearest(l, rank, true, 1, &nearest) || l->target[nearest] != label) return;
    s->backed[label]++;
    if (!RG_TREES) s->mark[sample] |= RG_BACKED;
    if (!rg_factory_doubts(l, sample)) return;
    s->mark[sample] |= RG_CONTRADICTS;
    s->contrary[label]++;
}

/* Whether the factory finds most of what the user calls this class unlikely to be it. */
RG_INLINE bool rg_is_overruled(const rg_survey_t *s, size_t label) {
    return s->contrary[label] >= 3 && 2u * s->contrary[label] >= s->taught[label];
}

static inline uint8_t rg_gate_verdict(rg_learner_t *l) {
    rg_survey_t *s = &l->work.trainer.scratch.survey;
    const uint32_t count = s->distinct;
    uint32_t backed = 0, pairs = 0;
    size_t overruled = 0, covered = 0;
    for (size_t label = 0; label < RG_CLASSES; label++) {
        backed += s->backed[label];
        pairs += (uint32_t)s->taught[label] * s->taught[label] - s->taught[label];
        overruled += rg_is_overruled(s, label);
        covered += label < RG_FACTORY_CLASSES && s->backed[label];
    }
    if (count < 6) return RG_DECLINE;
    /* Unless nearly all are backed, the backing must be three deviations above what chance gives.
     */
    const uint32_t excess = backed - RG_MIN(backed, pairs / (count - 1));
    if (8 * backed < 7 * count && 4 * excess * excess < 9 * count) return RG_DECLINE;

    /* Two overruled classes look like a swap, which the factory's samples of both would undo. */
    for (size_t sample = RG_CAPACITY; overruled > 1 && sample < RG_CAPACITY + RG_FACTORY_SAMPLES;
         sample++) {
        if (rg_is_overruled(s, rg_target(l, sample))) s->mark[sample] |= RG_LEFT_OUT;
    }
    return overruled                       ? RG_OVERRULE
           : covered == RG_FACTORY_CLASSES ? RG_ALL_CLASSES
                                           : RG_SOME_CLASSES;
}

/* Clears the factory's samples of other classes from around a sample that overrules them. For a
 * network, which one wrong label moves everywhere, it also drops a sample that nothing speaks for.
 */
static inline void rg_gate_act(rg_learner_t *l, size_t rank) {
    rg_survey_t *s = &l->work.trainer.scratch.survey;
    const size_t sample = l->order[rank];
    rg_slot_t nearest[RG_MOST_NEIGHBOURS];
    if (!RG_TREES && !(s->mark[sample] & RG_BACKED) && rg_factory_doubts(l, sample))
        s->mark[sample] |= RG_LEFT_OUT;
    if (!(s->mark[sample] & RG_CONTRADICTS) || !rg_is_overruled(s, l->target[sample])) return;
    for (size_t i = rg_nearest(l, rank, false,
                               RG_MIN(RG_MOST_NEIGHBOURS, RG_FACTORY_SAMPLES / 18 + 1), nearest);
         i--;) {
        if (rg_target(l, nearest[i]) != l->target[sample]) s->mark[nearest[i]] |= RG_LEFT_OUT;
    }
}

#else
#if RG_TASK == RG_REGRESS
/* What the factory model misses, which is what trees then learn. */
static inline void rg_gate_residual(rg_learner_t *l, size_t sample) {
    const rg_f64_t factory = rg_f64_from_float(rg_bits(rg_factory_value(l, sample)));
    l->work.trainer.residual[sample] =
        rg_f64_float_below(rg_f64_subtract(rg_f64_from_float(l->target[sample]), factory));
}

RG_INLINE void rg_add_square(rg_f64_t *sum, rg_f64_t value) {
    *sum = rg_f64_add(*sum, rg_f64_multiply(value, value));
}

/* Tries the mean residual of five neighbours as a guess at each sample's own. */
static inline void rg_gate_examine(rg_learner_t *l, size_t rank) {
    rg_trainer_t *t = &l->work.trainer;
    rg_survey_t *s = &t->scratch.survey;
    const size_t sample = l->order[rank];
    rg_slot_t nearest[5];
    rg_f64_t guess = 0;
    const size_t count = rg_nearest(l, rank, true, 5, nearest);
    for (size_t i = 0; i < count; i++)
        guess = rg_f64_add(guess, rg_f64_from_float(t->residual[nearest[i]]));
    const rg_f64_t residual = rg_f64_from_float(t->residual[sample]),
                   target = rg_f64_from_float(l->target[sample]);
    rg_add_square(&s->guess_error,
                  rg_f64_subtract(residual, rg_f64_divide(guess, (uint32_t)RG_MAX(count, 1))));
    rg_add_square(&s->factory_error, residual);
    rg_add_square(&s->target_squares, target);
    s->target_sum = rg_f64_add(s->target_sum, target);
}

/* The guesses must beat the factory model by an eighth, and beat the targets' own mean. */
static inline uint8_t rg_gate_verdict(rg_learner_t *l) {
    const rg_survey_t *s = &l->work.trainer.scratch.survey;
    if (s->distinct < 10) return RG_DECLINE;
    const rg_f64_t centring =
        rg_f64_divide(rg_f64_multiply(s->target_sum, s->target_sum), s->distinct);
    const bool helps = rg_f64_above(
        rg_f64_subtract(s->factory_error, rg_f64_divide(s->factory_error, 8)), s->guess_error);
    return helps && rg_f64_above(rg_f64_subtract(s->target_squares, centring), s->guess_error)
               ? RG_ALL_CLASSES
               : RG_DECLINE;
}
#else
RG_INLINE void rg_gate_examine(rg_learner_t *l, size_t rank) {
    (void)l;
    (void)rank;
}

RG_INLINE uint8_t rg_gate_verdict(rg_learner_t *l) {
    return l->work.trainer.scratch.survey.distinct < 16 ? RG_DECLINE : RG_OVERRULE;
}
#endif

RG_INLINE void rg_gate_act(rg_learner_t *l, size_t rank) {
    (void)l;
    (void)rank;
}
#endif

#endif
