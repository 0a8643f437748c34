/* Predicts with a bank, and with the factory's trees beside it if the bank gives them a weight.
 * The model defines rg_factory_decide, and for a blend of classes rg_factory_vote and
 * rg_factory_add. */
#ifndef RG_LEARNED_H
#define RG_LEARNED_H

#include "rg_tree_bank.h"
#include "rg_exp.h"

#if RG_TASK == RG_CLASSIFY
RG_INLINE uint32_t rg_learned_weight(const rg_bank_t *bank) {
    return (uint32_t)bank->trees * bank->weight + (uint32_t)RG_FACTORY_TREES * bank->factory_weight;
}

/* Counts the votes, and returns a bound on their rounding error. With a `winner` to set, it stops
 * as soon as a class has a majority. */
static inline uint32_t rg_learned_vote(const rg_bank_t *bank, const rg_x_t *x, uint32_t *votes,
                                       size_t *winner) {
    const uint32_t half = rg_learned_weight(bank) << (RG_VOTE_BITS - 1);
    uint32_t doubt = 0;
    rg_row_t row;
    rg_row(&row, x);
    rg_clear(votes, RG_CLASSES);
    for (size_t tree = 0; tree < bank->trees; tree++) {
        const size_t leader = rg_shares_vote(rg_bank_shares(bank), rg_bank_leaf(bank, tree, &row),
                                             bank->weight, RG_VOTE_BITS, votes, &doubt);
        if (winner && votes[leader] > half) {
            *winner = leader;
            return doubt;
        }
    }
#if RG_MAX_FACTORY_WEIGHT
    if (bank->factory_weight) doubt += rg_factory_vote(x, bank->factory_weight, votes);
#endif
    return doubt;
}

/* A near tie goes as it would in a scikit-learn forest that repeats each tree by its weight. */
RG_OUTLINE size_t rg_learned_settle(const rg_bank_t *bank, const rg_x_t *x) {
    rg_f64_t sums[RG_CLASSES];
    rg_row_t row;
    rg_row(&row, x);
    rg_clear(sums, RG_CLASSES);
#if RG_MAX_FACTORY_WEIGHT
    rg_factory_add(x, bank->factory_weight, sums);
#endif
    for (size_t tree = 0; tree < bank->trees; tree++) {
        const rg_leaf_t leaf = rg_bank_leaf(bank, tree, &row);
        for (size_t i = 0; i < bank->weight; i++) rg_shares_add(rg_bank_shares(bank), leaf, sums);
    }
    return rg_shares_settle(sums, RG_CLASSES, rg_learned_weight(bank));
}

RG_OUTLINE size_t rg_learned_decide(const rg_bank_t *bank, const rg_x_t *x) {
    uint32_t votes[RG_CLASSES];
    size_t winner = RG_CLASSES;
    const uint32_t doubt = rg_learned_vote(bank, x, votes, &winner);
    if (winner == RG_CLASSES) winner = rg_votes_winner(RG_VARIABLE(votes), RG_CLASSES, doubt);
    return winner < RG_CLASSES ? winner : rg_learned_settle(bank, x);
}

static inline void rg_learned_run(const rg_bank_t *bank, const rg_x_t *x, float *y) {
    uint32_t votes[RG_CLASSES];
    rg_learned_vote(bank, x, votes, NULL);
    rg_normalise(votes, RG_CLASSES, rg_learned_weight(bank) << RG_VOTE_BITS, y);
}

#elif RG_TASK == RG_REGRESS
/* A sum of floats as size * 2^exponent. The exponent follows the largest term. */
typedef struct {
    int64_t size;
    int exponent;
} rg_total_t;

static inline void rg_total_add(rg_total_t *total, uint32_t bits, uint32_t weight) {
    const int exponent = rg_exponent(bits) - 6;
    if (exponent > total->exponent) {
        total->size >>= RG_MIN(exponent - total->exponent, 63);
        total->exponent = exponent;
    }
    total->size += (int64_t)rg_float_to_fixed(bits, -total->exponent) * weight;
}

/* The mean of the trees, on top of the factory's value in a blend. */
RG_OUTLINE float rg_learned_decide(const rg_bank_t *bank, const rg_x_t *x) {
    rg_total_t total = {0, -155};
    rg_row_t row;
    rg_row(&row, x);
    for (size_t tree = 0; tree < bank->trees; tree++)
        rg_total_add(&total, rg_bank_leaf(bank, tree, &row), 1);
#if RG_MAX_FACTORY_WEIGHT
    if (bank->factory_weight) rg_total_add(&total, rg_bits(rg_factory_decide(x)), bank->trees);
#endif
    return rg_float_from_wide(total.size * 256 / bank->trees, total.exponent - 8);
}

static inline void rg_learned_run(const rg_bank_t *bank, const rg_x_t *x, float *y) {
    *y = rg_learned_decide(bank, x);
}

#else
/* The sum of the trees' path lengths, in 1024ths. Anomalies have short paths. */
static inline uint32_t rg_learned_path(const rg_bank_t *bank, const rg_x_t *x) {
    uint32_t path = 0;
    rg_row_t row;
    rg_row(&row, x);
    for (size_t tree = 0; tree < bank->trees; tree++) path += rg_bank_leaf(bank, tree, &row);
    return path;
}

RG_INLINE size_t rg_learned_decide(const rg_bank_t *bank, const rg_x_t *x) {
    return rg_learned_path(bank, x) >= bank->shortest_normal;
}

static inline void rg_learned_run(const rg_bank_t *bank, const rg_x_t *x, float *y) {
    *y = rg_exp2(-(int64_t)(((uint64_t)rg_learned_path(bank, x) << 24) / bank->usual_path), -24);
}
#endif

#endif
