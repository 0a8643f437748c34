/* Cuts the power at every byte of every write and erase of a series of saves, and of a wipe.
 * With TIGHT, the storage has no room for the new samples beside the old. */
#include "harness.h"

static medium_t medium, trial;
static model_state_t old, new, saving, booted, again;

static bool holds(const model_state_t *state, const model_state_t *from, size_t rank) {
    for (size_t i = 0; i < state->learner.count; i++) {
        if (same_sample(state, i, from, rank)) return true;
    }
    return false;
}

/* Between the two commits of a tight save: the new model, and every sample that both states have.
 */
static bool is_halfway(const model_state_t *state) {
    bool sound = same_model(state, &new);
    for (size_t rank = 0; rank < state->learner.count; rank++) sound &= holds(&new, state, rank);
    for (size_t rank = 0; rank < new.learner.count; rank++)
        sound &= !holds(&old, &new, rank) || holds(state, &new, rank);
    return sound;
}

static long cut_everywhere(bool tight) {
    for (long cut = 0;; cut++) {
        trial = medium;
        saving = new;
        const rg_status_t status = save(&saving, &trial, cut);
        const bool finished = !trial.dead;
        CHECK(status == (finished ? RG_OK : RG_IO));
        const rg_status_t loaded = boot(&booted, &trial);
        CHECK(loaded == RG_OK || !booted.learner.count);
        CHECK(same_state(&booted, &new) ||
              (!finished && (same_state(&booted, &old) || (tight && is_halfway(&booted)))));
        if (finished) return cut;
        if (cut % 7) continue;
        /* Life goes on, both after a reboot and after a failure that the program survives. */
        model_state_t *survivor = cut % 2 ? &booted : &saving;
        teach(survivor, 2);
        CHECK(save(survivor, &trial, -1) == RG_OK);
        CHECK(boot(&again, &trial) == RG_OK && same_state(&again, survivor));
    }
}

int main(void) {
    const int batches[] = {MODEL_CAPACITY / 2, 1, MODEL_CAPACITY / 2, 2, 2, MODEL_CAPACITY, 1,
                           MODEL_CAPACITY / 2, 2, 2 * MODEL_CAPACITY, 1, 0};
    long cuts = 0;
    memset(medium.byte, 0xff, SIZE);
    for (size_t round = 0; round < sizeof batches / sizeof *batches; round++) {
        old = new;
        teach(&new, batches[round]);
        if (round % 3 != 1) model_retrain_with(&new);
        if (!batches[round]) {
            CHECK(new.learner.live);
            model_reset_with(&new);
        }
        cuts += cut_everywhere(TIGHT && batches[round] > 2);
        CHECK(save(&new, &medium, -1) == RG_OK);
    }
    for (size_t i = 0; i < SIZE; i++) CHECK(medium.byte[i] == 0xff);
    printf("%ld\n", cuts);
    return 0;
}
