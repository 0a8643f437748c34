/* A bank of learned trees: walking them, and checking ones that come from outside. */
#ifndef RG_TREE_BANK_H
#define RG_TREE_BANK_H

#include "rg_bank.h"
#include "rg_padded.h"
#include "rg_votes.h"

/* A row as the learned trees read it. */
#if RG_QUANTISED
typedef struct {
    rg_code_t at[RG_FEATURES];
} rg_row_t;

RG_INLINE void rg_row(rg_row_t *row, const rg_x_t *x) {
    for (size_t feature = 0; feature < RG_FEATURES; feature++)
        row->at[feature] = rg_encode(feature, x[feature]);
}

#define RG_ROW_INPUT (!RG_FLOATS ? RG_UINT8 : sizeof(rg_code_t) == 1 ? RG_CODE8 : RG_CODE16)
#else
typedef struct {
    const rg_x_t *at;
} rg_row_t;

RG_INLINE void rg_row(rg_row_t *row, const rg_x_t *x) {
    row->at = x;
}

#define RG_ROW_INPUT RG_INPUT
#endif

RG_OUTLINE rg_leaf_t rg_bank_leaf(const rg_bank_t *bank, size_t tree, const rg_row_t *row) {
    const rg_splits_t splits = rg_splits(RG_ROW_INPUT, RG_VARIABLE(bank->feature[tree]),
                                         RG_VARIABLE(bank->threshold[tree]), RG_NO_TABLE,
                                         RG_VARIABLE(bank->nan_right[tree]));
    size_t leaf;
    if (!rg_padded_walk(splits, RG_DEPTH, row->at, &leaf))
        leaf = rg_padded_walk_any(splits, RG_DEPTH, row->at);
    return bank->leaf[tree][leaf];
}

#if RG_TASK == RG_CLASSIFY
RG_INLINE rg_shares_t rg_bank_shares(const rg_bank_t *bank) {
    return rg_shares(RG_VARIABLE(bank->records), RG_CLASSES, RG_CLASS_BITS, false);
}

/* As rg_varint, but 0 for one that is cut off or too long. No sound record holds a 0. */
static inline uint32_t rg_bank_checked_varint(const rg_bank_t *bank, size_t *at) {
    for (size_t last = *at; last < sizeof bank->records && last < *at + 4; last++) {
        if (!(bank->records[last] & 0x80)) return rg_varint(RG_VARIABLE(bank->records), at);
    }
    return 0;
}

static inline bool rg_bank_leaf_is_sound(const rg_learner_t *l, const rg_bank_t *bank,
                                         size_t leaf) {
    if (leaf < RG_CLASSES) return leaf < rg_labels_count(l);
    size_t at = leaf - RG_CLASSES;
    uint32_t left = rg_bank_checked_varint(bank, &at), count = 0;
    for (size_t entries = 0; left; left -= count) {
        const uint32_t entry = rg_bank_checked_varint(bank, &at);
        count = entry >> RG_CLASS_BITS;
        if (!count || count > left || ++entries > RG_CLASSES) return false;
        if (rg_shares_class(rg_bank_shares(bank), entry) >= rg_labels_count(l)) return false;
    }
    return count != 0;
}
#else
static inline bool rg_bank_leaf_is_sound(const rg_learner_t *l, const rg_bank_t *bank,
                                         uint32_t leaf) {
    (void)l;
    (void)bank;
    return RG_TASK == RG_ISOLATE || rg_is_finite(leaf);
}
#endif

/* Whether a bank from storage or from the host keeps every prediction within bounds. */
static inline bool rg_bank_is_sound(const rg_learner_t *l, const rg_bank_t *bank) {
    if (bank->trees - 1u >= RG_TREES || bank->weight - 1u >= RG_MAX_TREE_WEIGHT) return false;
    if (bank->factory_weight + 1u > RG_MAX_FACTORY_WEIGHT + 1u) return false;
#if RG_TASK == RG_ISOLATE
    if (!bank->usual_path) return false;
#endif
    for (size_t tree = 0; tree < bank->trees; tree++) {
        for (size_t node = 0; node < RG_NODES; node++) {
            const size_t offset = bank->feature[tree][node];
            if (offset % sizeof(rg_code_t) || offset / sizeof(rg_code_t) >= RG_FEATURES)
                return false;
        }
        for (size_t leaf = 0; leaf < RG_LEAVES; leaf++) {
            if (!rg_bank_leaf_is_sound(l, bank, bank->leaf[tree][leaf])) return false;
        }
    }
    return true;
}

#endif
