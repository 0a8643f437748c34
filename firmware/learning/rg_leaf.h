/* What a finished node leaves in its tree. */
#ifndef RG_LEAF_H
#define RG_LEAF_H

#include "rg_criterion.h"

#if RG_TASK == RG_CLASSIFY
static inline void rg_put_varint(rg_trainer_t *t, uint8_t *records, uint32_t value) {
    unsigned shift = 0;
    while (value >> shift >> 7) shift += 7;
    for (; shift; shift -= 7) records[t->record_end++] = (uint8_t)(value >> shift | 0x80);
    records[t->record_end++] = value & 0x7f;
}

static inline size_t rg_heaviest_class(const rg_trainer_t *t) {
    size_t best = 0;
    for (size_t i = 1; i < RG_CLASSES; i++) {
        if (t->total[i] > t->total[best]) best = i;
    }
    return best;
}

/* A class, or a record of rg_shares.h. The plan leaves room for the records of any samples. */
static inline rg_leaf_t rg_leaf(rg_trainer_t *t, rg_bank_t *bank) {
    const size_t heaviest = rg_heaviest_class(t);
#if RG_EXACT
    if (t->classes > 1) {
        const rg_leaf_t leaf = (rg_leaf_t)(RG_CLASSES + t->record_end);
        rg_put_varint(t, bank->records, t->weight);
        for (size_t i = 0; i <= t->classes; i++) {
            const size_t index = i < t->classes ? t->present[i] : heaviest;
            if ((index == heaviest) != (i == t->classes)) continue;
            rg_put_varint(t, bank->records, (uint32_t)t->total[index] << RG_CLASS_BITS | index);
        }
        return leaf;
    }
#else
    (void)bank;
#endif
    return (rg_leaf_t)heaviest;
}

#elif RG_TASK == RG_REGRESS
/* The bits of the mean target. */
static inline rg_leaf_t rg_leaf(rg_trainer_t *t, rg_bank_t *bank) {
    const int64_t sum = (int64_t)(t->sum >> t->spread) + (int64_t)t->floor * t->weight;
    (void)bank;
    return t->weight ? rg_bits(rg_float_from_wide(sum * 65536 / t->weight, t->exponent - 16)) : 0;
}

#else
/* The length of the path, with what the samples left in the node would add, in 1024ths. */
static inline rg_leaf_t rg_leaf(rg_trainer_t *t, rg_bank_t *bank) {
    (void)bank;
    return (rg_leaf_t)(t->level * 1024u + rg_get(RG_CONSTANT(RG_PATHS), t->weight));
}
#endif

#endif
