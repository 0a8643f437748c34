/* One step of a simple RNN, a GRU or an LSTM, in float32. */
#ifndef RG_RECURRENT_H
#define RG_RECURRENT_H

#include "rg_dense.h"

/* A GRU's gates are update, reset and candidate, with the reset applied after the product.
 * An LSTM's are input, forget, candidate and output. */
typedef enum { RG_RNN_TANH, RG_RNN_RELU, RG_GRU, RG_LSTM } rg_cell_kind_t;

typedef struct {
    rg_cell_kind_t kind;
    size_t inputs, units;
} rg_cell_t;

RG_INLINE size_t rg_cell_width(rg_cell_t c) {
    return c.units * (c.kind == RG_GRU ? 3 : c.kind == RG_LSTM ? 4 : 1);
}

/* The weights are those of two dense layers: the input's, then from here on the state's. */
RG_INLINE size_t rg_cell_state_weights(rg_cell_t c) {
    return (c.inputs + 1) * rg_cell_width(c);
}

/* `state` is the output, followed in an LSTM by the cell. `gates` takes two widths; a GRU leaves
 * its gates in the first, and the state's sums in the second. */
RG_INLINE void rg_cell_step(rg_cell_t c, rg_table_t weights, const float *x, float *state,
                            float *gates) {
    const size_t n = c.units, width = rg_cell_width(c);
    float *kept = gates + width;
    rg_dense(weights, c.inputs, width, RG_NONE, x, gates);
    rg_dense(rg_reals((const float *)weights.start + rg_cell_state_weights(c), weights.in_flash), n,
             width, RG_NONE, state, kept);
    for (size_t i = 0; i < n; i++) {
        const float first = gates[i] + kept[i];
        if (c.kind == RG_GRU) {
            const float update = gates[i] = rg_sigmoid(first);
            const float reset = gates[n + i] = rg_sigmoid(gates[n + i] + kept[n + i]);
            const float candidate = gates[2 * n + i] =
                rg_tanh(rg_mac(gates[2 * n + i], reset, kept[2 * n + i]));
            state[i] = rg_mac(candidate, update, state[i] - candidate);
        } else if (c.kind == RG_LSTM) {
            const float old = rg_times(rg_sigmoid(gates[n + i] + kept[n + i]), state[n + i]);
            state[n + i] =
                rg_mac(old, rg_sigmoid(first), rg_tanh(gates[2 * n + i] + kept[2 * n + i]));
            state[i] =
                rg_times(rg_sigmoid(gates[3 * n + i] + kept[3 * n + i]), rg_tanh(state[n + i]));
        } else {
            state[i] = rg_activate(c.kind == RG_RNN_RELU ? RG_RELU : RG_TANH, 0.0f, first);
        }
    }
}

RG_INLINE void rg_copy_reals(float *to, const float *from, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = from ? from[i] : 0.0f;
}

#endif
