/* Flips every bit of a stored state, then loads states that are nonsense under a sound checksum. */
#include "harness.h"

static medium_t medium, trial;
static model_state_t older, newest, booted;

/* Whatever was loaded must be safe to use. */
static void exercise(void) {
    model_input_t x[MODEL_FEATURES];
    for (int i = 0; i < 4; i++) {
        make_row(x);
        model_predict_with(&booted, x);
        model_run_layers_with(&booted, x, MODEL_LAYERS, NULL, NULL);
    }
    model_retrain_with(&booted);
    save(&booted, &trial, -1);
}

static void reseal(rg_medium_t *m, rg_commit_t *c) {
    memcpy(&c->header, trial.byte + c->address, sizeof c->header);
    if (c->header.length < SIZE) {
        rg_commit_is_whole(m, c);
        c->header.body_crc = rg_crc_stored(m, 0, c->address + RG_CHUNK, c->header.length);
        for (size_t rank = 0; rank < c->header.count && rank < 1000; rank++) {
            const uint32_t record =
                rg_record_address(m->storage, &m->geometry, rg_commit_position(m, c, rank));
            c->header.body_crc = rg_crc_stored(m, c->header.body_crc, record, RG_SAMPLE_BYTES);
        }
    }
    c->header.crc = rg_header_crc(&c->header);
    memcpy(trial.byte + c->address, &c->header, sizeof c->header);
}

int main(void) {
    long detected = 0, accepted = 0;
    memset(medium.byte, 0xff, SIZE);
    teach(&older, MODEL_CAPACITY - 2);
    CHECK(save(&older, &medium, -1) == RG_OK);
    newest = older;
    teach(&newest, 2);
    CHECK(model_retrain_with(&newest) == RG_OK && save(&newest, &medium, -1) == RG_OK);

    for (size_t bit = 0; bit < 8 * SIZE; bit++) {
        medium.byte[bit / 8] ^= 1 << bit % 8;
        const rg_status_t status = boot(&booted, &medium);
        CHECK(status == RG_OK ? same_state(&booted, &newest) : status == RG_DAMAGED);
        CHECK(status == RG_OK || same_state(&booted, &older) ||
              (!booted.learner.count && !booted.learner.live));
        detected += status == RG_DAMAGED;
        medium.byte[bit / 8] ^= 1 << bit % 8;
    }
    CHECK(detected > 8 * MODEL_CAPACITY * (long)RG_SAMPLE_BYTES);

    for (int round = 0; round < 6000; round++) {
        rg_medium_t m;
        rg_commit_t c;
        trial = medium;
        const rg_storage_t storage = power_up(&trial, -1);
        CHECK(rg_medium_open(&m, &storage) == RG_OK && rg_commit_mount(&m, &c) == RG_OK);
        for (uint32_t i = below(6) + 1; i; i--) {
            const uint32_t spans[] = {RG_CHUNK + 8, RG_CHUNK + c.header.length, SIZE};
            trial.byte[(c.address + below(spans[below(3)])) % SIZE] =
                (uint8_t)(below(2) ? below(256) : 0 - below(2));
        }
        reseal(&m, &c);
        accepted += boot(&booted, &trial) == RG_OK;
        exercise();
    }
    CHECK(accepted > 300);
    return 0;
}
