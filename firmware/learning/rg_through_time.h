/* Backpropagation through the last few steps of a simple RNN or a GRU. */
#ifndef RG_THROUGH_TIME_H
#define RG_THROUGH_TIME_H

#include "rg_descent.h"
#include "rg_recurrent.h"

/* Runs a whole sequence. With a `history`, it keeps there the state before each of the last `kept`
 * steps. */
RG_INLINE void rg_cell_unroll(rg_cell_t c, rg_table_t weights, const float *x, size_t steps,
                              size_t kept, float *state, float *gates, float *history) {
    rg_copy_reals(state, NULL, c.units);
    for (size_t step = 0; step < steps; step++) {
        if (history && step + kept >= steps)
            rg_copy_reals(history + (step + kept - steps) * c.units, state, c.units);
        rg_cell_step(c, weights, x + step * c.inputs, state, gates);
    }
}

/* Adds one step's part to the weights' gradient, and turns `back` from the gradient of the state
 * after the step into that of the state before it. The step is run again, which spares keeping its
 * gates. */
RG_INLINE void rg_cell_back(rg_cell_t c, const float *weights, const float *x, const float *before,
                            float *state, float *gates, float *back, float *gradient) {
    const size_t n = c.units, width = rg_cell_width(c), second = rg_cell_state_weights(c);
    float *kept = gates + width;
    rg_copy_reals(state, before, n);
    rg_cell_step(c, rg_reals(weights, false), x, state, gates);
    for (size_t i = 0; i < n; i++) {
        if (c.kind == RG_GRU) {
            const float update = gates[i], reset = gates[n + i], candidate = gates[2 * n + i];
            const float fresh =
                rg_activate_back(RG_TANH, 0.0f, candidate, back[i] * (1.0f - update));
            kept[i] = gates[i] =
                rg_activate_back(RG_SIGMOID, 0.0f, update, back[i] * (before[i] - candidate));
            kept[n + i] = gates[n + i] =
                rg_activate_back(RG_SIGMOID, 0.0f, reset, fresh * kept[2 * n + i]);
            gates[2 * n + i] = fresh;
            kept[2 * n + i] = rg_times(fresh, reset);
            back[i] = rg_times(back[i], update);
        } else {
            kept[i] = gates[i] = rg_activate_back(c.kind == RG_RNN_RELU ? RG_RELU : RG_TANH, 0.0f,
                                                  state[i], back[i]);
            back[i] = 0.0f;
        }
    }
    rg_subtract(gradient, c.inputs, width, x, gates, -1.0f);
    rg_subtract(gradient + second, n, width, before, kept, -1.0f);
    rg_dense_back(rg_reals(weights + second, false), n, width, kept, RG_NONE, 0.0f, before, state);
    for (size_t i = 0; i < n; i++) back[i] += state[i];
}

/* `x` is the input of the first step that the history has. */
RG_INLINE void rg_cell_gradient(rg_cell_t c, const float *weights, const float *x, size_t kept,
                                const float *history, float *state, float *gates, float *back,
                                float *gradient) {
    rg_copy_reals(gradient, NULL, (c.inputs + c.units + 2) * rg_cell_width(c));
    while (kept--)
        rg_cell_back(c, weights, x + kept * c.inputs, history + kept * c.units, state, gates, back,
                     gradient);
}

#endif
