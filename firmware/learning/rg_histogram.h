/* The search of rg_splitter.h for 8-bit codes, which counts where the other sorts.
 * The node's samples are grouped by class once, so that counting never looks up a label. */
#ifndef RG_HISTOGRAM_H
#define RG_HISTOGRAM_H

/* Decides whether this node is worth counting, and prepares it. */
static inline void rg_histogram_open(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t count = (size_t)(t->end - t->start), top = RG_MAX(l->top_code, RG_FACTORY_TOP_CODE);
    t->counted = !rg_is_missing((rg_code_t)top) && count > top / 6;
    if (!t->counted) return;

    rg_slot_t *next = t->index + t->start, *end = t->index + t->end;
    for (size_t group = 0; group < t->classes; group++) {
        for (rg_slot_t *at = next; at != end; at++) {
            const rg_slot_t sample = *at;
            if (rg_target(l, sample) != t->present[group]) continue;
            *at = *next;
            *next++ = sample;
        }
        t->group_end[group] = (uint16_t)(next - t->index);
    }
    /* Each search leaves the counts at zero, but a sort shares their memory. */
    for (size_t group = 0; group < t->classes; group++) {
        for (size_t bin = 0; bin <= top; bin++) t->scratch.histogram.count[group * 256 + bin] = 0;
    }
    rg_fill(t->scratch.histogram.seen, 0, top + 1);
}

RG_INLINE void rg_histogram_add(rg_learner_t *l, size_t feature, size_t sample, uint16_t *count) {
    const rg_code_t code = rg_code(l, feature, sample);
    count[code] += (uint16_t)rg_weight(&l->work.trainer, sample);
    l->work.trainer.scratch.histogram.seen[code] = 1;
}

RG_OUTLINE void rg_histogram_fill(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t feature = t->feature;
    const rg_slot_t *sample = t->index + t->start;
    for (size_t group = 0; group < t->classes; group++) {
        uint16_t *count = t->scratch.histogram.count + group * 256;
        const rg_slot_t *end = t->index + t->group_end[group];
        if ((end - sample) & 1) rg_histogram_add(l, feature, *sample++, count);
        for (; sample != end; sample += 2) {
            rg_histogram_add(l, feature, sample[0], count);
            rg_histogram_add(l, feature, sample[1], count);
        }
    }
}

RG_OUTLINE bool rg_search_histogram(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    uint8_t *seen = t->scratch.histogram.seen;
    rg_sweep_t sweep = rg_sweep_start(t);
    size_t bin = 0, first;
    rg_histogram_fill(l);
    t->pass = RG_NAN_ABSENT;
    while (!seen[bin]) bin++;
    for (first = bin;;) {
        const size_t low = bin;
        uint16_t *count = t->scratch.histogram.count + bin;
        seen[bin] = 0;
        for (size_t group = 0, groups = t->classes; group < groups; group++) {
            const uint32_t weight = count[group * 256];
            if (!weight) continue;
            count[group * 256] = 0;
            rg_sweep_shift(t, &sweep, t->present[group], weight);
        }
        if (sweep.weight == t->weight) return bin != first;
        do bin++; while (!seen[bin]);
        if (RG_RARE(rg_sweep_contends(t, sweep))) {
            const rg_sweep_t contender = sweep;
            rg_offer(t, &contender, (rg_code_t)low, (rg_code_t)bin);
        }
    }
}

#endif
