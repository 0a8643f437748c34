/* Saves a thousand times in steps, and prints the most that any block or byte was rewritten. */
#include "harness.h"

static medium_t medium;
static model_state_t state, booted;

int main(void) {
    const rg_storage_t storage = power_up(&medium, -1);
    uint32_t most = 0;
    for (int round = 0; round < 1000; round++) {
        rg_status_t status;
        teach(&state, 1 + below(3));
        do {
            const long before = medium.operations;
            status = model_save_step_with(&state, &storage);
            CHECK(medium.operations - before <= 1);
            CHECK(status != RG_BUSY || model_retrain_with(&state) == RG_BUSY);
        } while (status == RG_BUSY);
        CHECK(status == RG_OK && boot(&booted, &medium) == RG_OK && same_state(&booted, &state));
        CHECK(save(&state, &medium, -1) == RG_OK && !medium.changes);
        if (round % 5 == 0) state = booted;
    }
    memset(&booted, 0, sizeof booted); /* a save before any load must lose nothing */
    CHECK(save(&booted, &medium, -1) == RG_OK && !medium.changes);
    for (size_t i = 0; i < SIZE / BLOCK; i++) most = RG_MAX(most, medium.wear[i]);
    printf("%u\n", most);
    return 0;
}
