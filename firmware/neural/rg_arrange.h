/* Moves values between tensors: padding, joining, slicing and transposing. */
#ifndef RG_ARRANGE_H
#define RG_ARRANGE_H

#include "rg_move.h"
#include "rg_table.h"

#define RG_MOVE_WORDS 12

/* A move is where it starts in x and in y and the bytes in one piece; then for each of three nested
 * loops, outermost first, its count and its strides in x and in y. */
RG_INLINE void rg_arrange(rg_table_t moves, size_t first, size_t end, const int8_t *x, int8_t *y) {
    for (; first < end; first++) {
        size_t m[RG_MOVE_WORDS];
        for (size_t i = 0; i < RG_MOVE_WORDS; i++)
            m[i] = (size_t)(int32_t)rg_get(moves, first * RG_MOVE_WORDS + i);
        for (size_t i = 0; i < m[3]; i++) {
            for (size_t j = 0; j < m[6]; j++) {
                size_t from = m[0] + i * m[4] + j * m[7], to = m[1] + i * m[5] + j * m[8];
                for (size_t k = 0; k < m[9]; k++, from += m[10], to += m[11]) {
                    if (m[2] == 1) {
                        y[to] = x[from];
                    } else if (m[2] == 4) {
                        rg_copy(y + to, x + from, 4);
                    } else {
                        rg_move(y + to, x + from, m[2]);
                    }
                }
            }
        }
    }
}

#endif
