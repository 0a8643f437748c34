/* Retrains in slices, predicting in between, within exactly the stated RAM. Prints the number of
 * slices. */
#include "harness.h"

#define ROWS 16

static model_input_t rows[ROWS][MODEL_FEATURES];
static model_state_t whole;

static void answer(model_state_t *state, float outputs[ROWS][MODEL_OUTPUTS]) {
    for (int i = 0; i < ROWS; i++)
        memcpy(outputs[i], model_run_layers_with(state, rows[i], MODEL_LAYERS, NULL, NULL),
               sizeof outputs[i]);
}

int main(void) {
    /* The sanitizer puts guard bytes on both sides of it. */
    model_state_t *state = calloc(1, STATED_RAM);
    float before[ROWS][MODEL_OUTPUTS], during[ROWS][MODEL_OUTPUTS];
    long slices = 0;
    for (int i = 0; i < ROWS; i++) make_row(rows[i]);
    for (uint32_t round = 0, budget = 0; round < 4; round++, budget = budget * 30 + 9) {
        rg_status_t status;
        teach(state, MODEL_CAPACITY * 2 / 3);
        memcpy(&whole, state, STATED_RAM);
        answer(state, before);
        while ((status = model_retrain_step_with(state, budget)) == RG_BUSY) {
            answer(state, during);
            CHECK(!memcmp(before, during, sizeof before));
            CHECK(model_add_sample_with(state, rows[0], 0) == RG_BUSY);
            slices++;
        }
        CHECK(status == RG_OK && model_retrain_with(&whole) == RG_OK && same_state(state, &whole));
        CHECK(rg_bank_is_sound(&state->learner, rg_live_bank(&state->learner)));
    }
    printf("%ld\n", slices);
    free(state);
    return 0;
}
