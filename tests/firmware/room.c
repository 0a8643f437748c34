/* Prints the status of a save into an area of SIZE bytes. */
#include "harness.h"

static medium_t medium;
static model_state_t state;

int main(void) {
    teach(&state, MODEL_CAPACITY);
    model_retrain_with(&state);
    printf("%d\n", save(&state, &medium, -1));
    return 0;
}
