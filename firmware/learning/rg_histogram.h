/* The search of rg_splitter.h for 8-bit codes, which counts where the other sorts.
 *
 * The node's samples are grouped by class once, so that counting never looks up a label. `count`
 * has 256 bins for each group, and `seen` says whether any group has that code. */
#ifndef RG_HISTOGRAM_H
#define RG_HISTOGRAM_H

/* Moves the samples of one class to the front. Returns where the others start. */
RG_OUTLINE rg_slot_t *rg_histogram_group(const rg_learner_t *l, rg_slot_t *next,
                                         const rg_slot_t *end, size_t label) {
    for (rg_slot_t *at = next; at != end; at++) {
        const rg_slot_t sample = *at;
        if (rg_target(l, sample) != label) continue;
        *at = *next;
        *next++ = sample;
    }
    return next;
}

/* Decides whether this node is worth counting, and prepares it. */
static inline void rg_histogram_open(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const size_t top = RG_MAX(l->top_code, RG_FACTORY_TOP_CODE);
    t->counted = !rg_is_missing((rg_code_t)top) && (size_t)(t->end - t->start) > top / 6;
    if (!t->counted) return;
    rg_slot_t *next = t->index + t->start, *const end = t->index + t->end;
    for (size_t i = 0; i < t->classes; i++) {
        rg_slot_t *const first = next;
        next = i + 1 < t->classes ? rg_histogram_group(l, first, end, t->present[i]) : end;
        t->group[i].size = (uint16_t)(next - first);
        t->group[i].total = t->total[t->present[i]];
        /* Each search leaves the counts at zero, but a sort shares their memory. */
        rg_fill(t->scratch.histogram.count + 256 * i, 0, 2 * (top + 1));
    }
    rg_fill(t->scratch.histogram.seen, 0, top + 1);
}

RG_INLINE void rg_histogram_add(const rg_learner_t *l, const rg_code_t *own, size_t sample,
                                uint16_t *count, uint8_t *seen) {
    const size_t code =
        rg_is_own(sample) ? own[sample] : rg_code(l, l->work.trainer.feature, sample);
    const uint32_t sum = count[code] + rg_weight(&l->work.trainer, sample);
    count[code] = (uint16_t)sum;
    seen[code] = 1;
}

RG_OUTLINE void rg_histogram_fill(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    const rg_code_t *own = l->code[t->feature];
    const rg_slot_t *sample = t->index + t->start;
    uint16_t *count = t->scratch.histogram.count;
    uint8_t *seen = t->scratch.histogram.seen;
    RG_CONCEAL(own);
    RG_CONCEAL(seen);
    for (rg_group_t *group = t->group, *last = group + t->classes; group != last;
         group++, count += 256) {
        const size_t size = group->size;
        const rg_slot_t *const end = sample + size;
        group->left = 0;
        if (size & 1) rg_histogram_add(l, own, *sample++, count, seen);
        if (size & 2) {
            rg_histogram_add(l, own, *sample++, count, seen);
            rg_histogram_add(l, own, *sample++, count, seen);
        }
        for (; sample != end; sample += 4) {
            rg_histogram_add(l, own, sample[0], count, seen);
            rg_histogram_add(l, own, sample[1], count, seen);
            rg_histogram_add(l, own, sample[2], count, seen);
            rg_histogram_add(l, own, sample[3], count, seen);
        }
    }
}

RG_OUTLINE bool rg_search_histogram(rg_learner_t *l) {
    rg_trainer_t *t = &l->work.trainer;
    rg_sweep_t sweep = {0, t->sum, 0};
    uint8_t *const bins = t->scratch.histogram.seen, *seen = bins;
    rg_group_t *const last = t->group + t->classes;
    rg_histogram_fill(l);
    t->pass = RG_NAN_ABSENT;
    while (!*seen) seen++;
    for (const uint8_t *const first = seen;;) {
        const size_t low = (size_t)(seen - bins);
        uint16_t *count = t->scratch.histogram.count + low;
        rg_group_t *group = t->group;
        *seen = 0;
        do {
            const uint32_t weight = *count;
            if (weight) {
                *count = 0;
                rg_sweep_shift(&sweep, &group->left, group->total, weight);
            }
            count += 256;
        } while (++group != last);
        if (sweep.weight == t->weight) return seen != first;
        do seen++;
        while (!*seen);
        if (RG_RARE(rg_sweep_contends(t, sweep))) {
            const rg_sweep_t contender = sweep;
            rg_offer(t, &contender, (rg_code_t)low, (rg_code_t)(seen - bins));
        }
    }
}

#endif
