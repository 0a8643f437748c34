/* A classifying leaf's class shares, kept so that scikit-learn's doubles can be had again.
 *
 * A leaf below the number of classes is pure and is that class. Any other, less that number, is
 * the offset of a record of varints: the total count, then count << class_bits | class for each
 * class, the largest last. A total of 0 marks shares that are no ratios of counts: the number of
 * classes follows, then each class as a varint with its share as an 8-byte double. */
#ifndef RG_SHARES_H
#define RG_SHARES_H

#include "rg_f64.h"
#include "rg_table.h"

typedef struct {
    rg_table_t records;
    size_t classes;
    unsigned class_bits;
    bool doubles; /* whether any record has a total of 0 */
} rg_shares_t;

RG_INLINE rg_shares_t rg_shares(rg_table_t records, size_t classes, unsigned class_bits,
                                bool doubles) {
    rg_shares_t shares;
    shares.records = records;
    shares.classes = classes;
    shares.class_bits = class_bits;
    shares.doubles = doubles;
    return shares;
}

/* Seven bits a byte, highest first; the top bit says that more follow. */
RG_INLINE uint32_t rg_varint(rg_table_t bytes, size_t *at) {
    uint32_t value = 0;
    uint8_t byte;
    do {
        byte = (uint8_t)rg_get(bytes, (*at)++);
        value = value << 7 | (byte & 0x7f);
    } while (byte & 0x80);
    return value;
}

RG_INLINE rg_f64_t rg_shares_double(rg_shares_t shares, size_t *at) {
    rg_f64_t share = 0;
    for (unsigned i = 0; i < 8; i++) share = share << 8 | rg_get(shares.records, (*at)++);
    return share;
}

RG_INLINE size_t rg_shares_class(rg_shares_t shares, uint32_t entry) {
    return (size_t)(entry & ((UINT32_C(1) << shares.class_bits) - 1));
}

/* Adds the leaf's shares to the votes, a whole vote being weight << bits, and returns its winner.
 * A mixed leaf's shares are rounded down, each by less than it adds to `doubt`. */
RG_INLINE size_t rg_shares_vote(rg_shares_t shares, size_t leaf, uint32_t weight, unsigned bits,
                                uint32_t *votes, uint32_t *doubt) {
    if (leaf < shares.classes) {
        votes[leaf] += weight << bits;
        return leaf;
    }
    size_t at = leaf - shares.classes, winner = 0;
    const uint32_t total = rg_varint(shares.records, &at);
    *doubt += weight;
    if (shares.doubles && !total) {
        for (uint32_t left = rg_varint(shares.records, &at); left; left--) {
            winner = (size_t)rg_varint(shares.records, &at);
            const rg_f64_t share = rg_shares_double(shares, &at);
            const int shift = -rg_f64_exponent(share) - (int)bits;
            if (shift < 64) votes[winner] += weight * (uint32_t)(rg_f64_mantissa(share) >> shift);
        }
    }
    for (uint32_t left = total; left;) {
        const uint32_t entry = rg_varint(shares.records, &at), count = entry >> shares.class_bits;
        winner = rg_shares_class(shares, entry);
        votes[winner] += weight * rg_fraction(count, total, bits);
        left -= count;
    }
    return winner;
}

/* Adds the leaf's shares to the sums as scikit-learn does. */
RG_INLINE void rg_shares_add(rg_shares_t shares, size_t leaf, rg_f64_t *sums) {
    if (leaf < shares.classes) {
        sums[leaf] = rg_f64_add(sums[leaf], RG_F64_ONE);
        return;
    }
    size_t at = leaf - shares.classes;
    const uint32_t total = rg_varint(shares.records, &at);
    if (shares.doubles && !total) {
        for (uint32_t left = rg_varint(shares.records, &at); left; left--) {
            rg_f64_t *sum = &sums[rg_varint(shares.records, &at)];
            *sum = rg_f64_add(*sum, rg_shares_double(shares, &at));
        }
    }
    for (uint32_t left = total; left;) {
        const uint32_t entry = rg_varint(shares.records, &at), count = entry >> shares.class_bits;
        rg_f64_t *sum = &sums[rg_shares_class(shares, entry)];
        *sum = rg_f64_add(*sum, rg_f64_divide(rg_f64_from_count(count), total));
        left -= count;
    }
}

/* The winner once the sums are means. The division can round two different sums into a tie. */
static inline size_t rg_shares_settle(rg_f64_t *sums, size_t classes, uint32_t trees) {
    for (size_t i = 0; i < classes; i++) sums[i] = rg_f64_divide(sums[i], trees);
    return rg_f64_argmax(sums, classes);
}

#endif
