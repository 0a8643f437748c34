/* Counting votes in fixed point, and telling a clear winner from a near tie. */
#ifndef RG_VOTES_H
#define RG_VOTES_H

#include "rg_shares.h"

#define rg_clear(array, count)                                                                     \
    for (size_t i_ = 0; i_ < (count); i_++) (array)[i_] = 0

/* Whether the lead lies further from zero than the bound, in one comparison. */
RG_INLINE bool rg_beyond(int32_t lead, uint32_t bound) {
    return (uint32_t)lead + bound > 2 * bound;
}

/* Counts one leaf of a forest's vote. Returns true, with the winner, once a class has a majority.
 * Shares are only ever rounded down, so such a majority is sure. */
static inline bool rg_votes_cast(rg_shares_t shares, size_t leaf, unsigned bits, uint32_t trees,
                                 uint32_t *votes, uint32_t *doubt, size_t *winner) {
    *winner = rg_shares_vote(shares, leaf, 1, bits, votes, doubt);
    return votes[*winner] > trees << (bits - 1);
}

/* Counts a leaf whose votes are decoded already, with its doubt after them. */
RG_INLINE void rg_votes_recall(const uint32_t *decoded, size_t classes, uint32_t weight,
                               uint32_t *votes, uint32_t *doubt) {
    for (size_t i = 0; i < classes; i++) votes[i] += weight * decoded[i];
    *doubt += weight * decoded[classes];
}

/* The first class with the most votes, or `classes` if rounding could have changed that.
 * `doubt` bounds the rounding error of a difference; at 0 the votes are exact, and so are ties. */
RG_INLINE size_t rg_votes_winner(rg_table_t votes, size_t classes, uint32_t doubt) {
    size_t best = 0;
    uint32_t first = rg_get(votes, 0), second = 0;
    for (size_t i = 1; i < classes; i++) {
        const uint32_t count = rg_get(votes, i);
        if (count <= second) continue;
        if (count > first) {
            second = first;
            first = count;
            best = i;
        } else {
            second = count;
        }
    }
    return doubt && first - second <= doubt ? classes : best;
}

/* Packed votes are 16-bit fields, two to a word, so that they stay in registers: one field per
 * class, then one that counts rounded leaves. A class starts at a bias that sets the field's top
 * bit at the moment it has a sure majority. The number of classes is a constant up to 17. */
typedef struct {
    uint32_t word[9];
} rg_packed_t;

#define RG_MAJORITY UINT32_C(0x80008000)

/* Unrolled by hand, because a loop would put the words in memory. */
#define RG_EACH_WORD(fields, action)                                                               \
    do {                                                                                           \
        RG_WORD(0, fields, action);                                                                \
        RG_WORD(1, fields, action);                                                                \
        RG_WORD(2, fields, action);                                                                \
        RG_WORD(3, fields, action);                                                                \
        RG_WORD(4, fields, action);                                                                \
        RG_WORD(5, fields, action);                                                                \
        RG_WORD(6, fields, action);                                                                \
        RG_WORD(7, fields, action);                                                                \
        RG_WORD(8, fields, action);                                                                \
    } while (0)
#define RG_WORD(index, fields, action)                                                             \
    if (2 * (index) < (fields)) {                                                                  \
        const size_t w = (index);                                                                  \
        action;                                                                                    \
    }

RG_INLINE void rg_packed_start(rg_packed_t *votes, size_t classes, uint32_t bias) {
    RG_EACH_WORD(classes + 1, votes->word[w] = (2 * w < classes ? bias : 0) |
                                               (2 * w + 1 < classes ? bias << 16 : 0));
}

RG_INLINE void rg_packed_add(rg_packed_t *votes, size_t classes, rg_table_t words) {
    RG_EACH_WORD(classes + 1, votes->word[w] += rg_get(words, w));
}

RG_INLINE bool rg_packed_decided(const rg_packed_t *votes, size_t classes) {
    uint32_t any = 0;
    RG_EACH_WORD(classes, any |= votes->word[w]);
    return (any & RG_MAJORITY) != 0;
}

/* The class with the majority, once rg_packed_decided. */
RG_INLINE size_t rg_packed_majority(const rg_packed_t *votes, size_t classes) {
    RG_EACH_WORD(classes,
                 if (votes->word[w] & RG_MAJORITY) return 2 * w + (size_t)(votes->word[w] >> 31));
    return 0;
}

/* As rg_votes_winner, after the last tree. */
RG_INLINE size_t rg_packed_winner(const rg_packed_t *votes, size_t classes) {
    union {
        uint32_t word[9];
        uint16_t field[18];
    } spread;
    RG_EACH_WORD(classes + 1, spread.word[w] = votes->word[w]);
    RG_BARRIER();
    return rg_votes_winner(RG_VARIABLE(spread.field), classes, spread.field[classes]);
}

#endif
