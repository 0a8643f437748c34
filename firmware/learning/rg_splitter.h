/* Searches one feature of the open node for a split. Each search returns false if the feature is
 * constant there, and otherwise leaves any better split in the trainer, as two codes that the
 * threshold goes between. */
#ifndef RG_SPLITTER_H
#define RG_SPLITTER_H

#include "rg_criterion.h"
#include "rg_sort.h"
#include "rg_thresholds.h"

/* Returns the node's codes, in the order of its samples. */
RG_OUTLINE rg_code_t *rg_gather(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t feature = t->feature;
    const rg_slot_t *sample = t->index + t->start, *end = t->index + t->end;
    rg_code_t *out = t->scratch.codes + 1;
    do *out++ = rg_code(l, feature, *sample++);
    while (sample != end);
    return t->scratch.codes + 1;
}

#if RG_RANDOM_SPLITS
static inline bool rg_search(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const rg_code_t *codes = rg_gather(l);
    const rg_slot_t *samples = t->index + t->start;
    const size_t count = (size_t)(t->end - t->start);
    /* `above` is one more than the highest code, so that NaN wraps to 0. */
    rg_code_t low = RG_TOP_CODE, above = 0;
    bool missing = false;
    for (size_t i = 0; i < count; i++) {
        const rg_code_t code = (rg_code_t)(codes[i] + RG_FLOATS);
        if (codes[i] < low) low = codes[i];
        if (code > above) above = code;
        if (RG_FLOATS && !code) missing = true;
    }
    const rg_code_t high = (rg_code_t)(above - RG_FLOATS);
    if (rg_is_missing(low) || (!missing && !rg_codes_differ(low, high))) return false;

    const uint32_t first = rg_random(&t->random), second = missing ? rg_random(&t->random) : first;
    const rg_code_t threshold =
        rg_threshold_at_random(low, high, RG_NAN_DRAWN_FIRST ? second : first);
    const bool nan_left = missing && ((RG_NAN_DRAWN_FIRST ? first : second) & 1);
    /* Adding one wraps NaN below every number. */
    const rg_code_t limit = (rg_code_t)(threshold + nan_left);
    rg_sweep_t sweep = rg_sweep_start(t);
    for (size_t i = 0; i < count; i++) {
        if ((rg_code_t)(codes[i] + nan_left) <= limit) rg_sweep_move(l, &sweep, samples[i]);
    }
    if (rg_sweep_contends(t, sweep) && rg_sweep_wins(t, &sweep)) {
        t->low = t->high = threshold;
        if (missing) t->nan_right = !nan_left;
    }
    return true;
}
#else
enum { RG_NAN_ABSENT, RG_NAN_RIGHT, RG_NAN_LEFT };

RG_OUTLINE void rg_offer(rg_trainer_t *t, const rg_sweep_t *sweep, rg_code_t low, rg_code_t high) {
    if (rg_is_missing(high)) {
        low = high;
    } else if (!rg_codes_differ(low, high)) {
        return;
    }
    if (!rg_sweep_wins(t, sweep)) return;
    t->low = low;
    t->high = high;
    if (t->pass != RG_NAN_ABSENT) t->nan_right = t->pass == RG_NAN_RIGHT;
}

/* Offers the gap after each of the first `gaps` sorted samples. */
RG_OUTLINE void rg_scan(rg_learner_t *l, rg_sweep_t sweep, size_t gaps) {
    rg_trainer_t *t = &l->work.trainer;
    const rg_code_t *code = t->scratch.codes + 1;
    for (const rg_slot_t *sample = t->index + t->start, *end = sample + gaps; sample != end;
         code++) {
        rg_sweep_move(l, &sweep, *sample++);
        if (code[0] != code[1] && RG_RARE(rg_sweep_contends(t, sweep))) {
            const rg_sweep_t contender = sweep;
            rg_offer(t, &contender, code[0], code[1]);
        }
    }
}

static inline bool rg_search_sorted(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    rg_code_t *codes = rg_gather(l);
    rg_slot_t *samples = t->index + t->start;
    const size_t count = (size_t)(t->end - t->start);
    size_t numbers = count;
    rg_sort(codes, samples, count);
    while (numbers && rg_is_missing(codes[numbers - 1])) numbers--;
    if (!numbers || (numbers == count && !rg_codes_differ(codes[0], codes[count - 1])))
        return false;

    t->pass = numbers < count ? RG_NAN_RIGHT : RG_NAN_ABSENT;
    rg_scan(l, rg_sweep_start(t), RG_MIN(numbers, count - 1));
    if (numbers < count) {
        rg_sweep_t sweep = rg_sweep_start(t);
        for (size_t i = numbers; i < count; i++) rg_sweep_move(l, &sweep, samples[i]);
        t->pass = RG_NAN_LEFT;
        rg_scan(l, sweep, numbers - 1);
    }
    return true;
}

#if RG_HISTOGRAM
#include "rg_histogram.h"
#endif

static inline bool rg_search(rg_learner_t *l) {
#if RG_HISTOGRAM
    if (l->work.trainer.counted) return rg_search_histogram(l);
#endif
    return rg_search_sorted(l);
}
#endif

#endif
