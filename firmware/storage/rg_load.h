/* Brings the newest whole commit back into RAM. */
#ifndef RG_LOAD_H
#define RG_LOAD_H

#include "rg_bank.h"
#include "rg_commit.h"

/* Back to the factory model. `live` goes first, in case a prediction interrupts. */
static inline void rg_learner_clear(rg_learner_t *l) {
    l->live = 0;
    RG_BARRIER();
    rg_fill(l, 0, sizeof *l);
}

/* The user's own reset, which the next save carries out in storage too. */
static inline void rg_learner_reset(rg_learner_t *l) {
    rg_learner_clear(l);
    l->changed = 1;
}

#if RG_TASK == RG_CLASSIFY
/* The class that a stored label is now, or RG_CLASSES. */
static inline size_t rg_load_class(rg_learner_t *l, rg_medium_t *m, const rg_commit_t *c,
                                   size_t label) {
    const size_t first_spare = (size_t)(c->labels - c->spares);
    uint8_t name[RG_LABEL_BYTES + 1];
    if (label >= c->labels) return RG_CLASSES;
    if (RG_LABEL_BYTES && label >= first_spare) {
        rg_read(m, c->names + (uint32_t)(label - first_spare) * RG_LABEL_BYTES, name,
                RG_LABEL_BYTES);
    }
    return rg_labels_find(l, rg_read_number(m, c->identities + 4 * (uint32_t)label, 4),
                          label >= first_spare ? name : NULL);
}
#endif

/* Returns whether the sample in RAM now is what its record says, byte for byte. */
static inline bool rg_load_sample(rg_learner_t *l, rg_medium_t *m, const rg_commit_t *c,
                                  size_t rank) {
    const uint16_t position = rg_commit_position(m, c, rank);
    uint32_t address = rg_record_address(m->storage, &m->geometry, position);
    const rg_target_t stored = (rg_target_t)rg_read_number(m, address, sizeof stored);
    rg_target_t target = stored;
#if RG_TASK == RG_CLASSIFY
    target = (rg_target_t)rg_load_class(l, m, c, stored);
    if (target == RG_CLASSES) return false;
#elif RG_TASK == RG_REGRESS
    if (!rg_is_finite(target)) return false;
#endif
    const size_t slot = rg_samples_claim(l, target);
    bool same = target == stored;
    l->position[slot] = position;
    address += sizeof stored;
    for (size_t feature = 0; feature < RG_FEATURES; feature++, address += sizeof(rg_code_t)) {
        rg_code_t code = (rg_code_t)rg_read_number(m, address, sizeof code);
#if RG_QUANTISED
        const uint32_t grid = rg_read_number(m, c->grid + 4 * (uint32_t)feature, 4);
        if (grid != rg_grid(feature)) {
            const rg_code_t old = code;
            code = rg_encode(feature, rg_decode_on(grid, code));
            same &= code == old;
        }
#endif
        rg_samples_put(l, slot, feature, code);
    }
    return same;
}

static inline rg_status_t rg_learner_load(rg_learner_t *l, const rg_storage_t *storage) {
    rg_medium_t m;
    rg_commit_t c;
    if (l->activity) return RG_BUSY;
    if (rg_medium_open(&m, storage) == RG_INVALID) return RG_INVALID;
    rg_status_t status = rg_commit_mount(&m, &c);
    if (!c.found || status == RG_FOREIGN || status == RG_IO) return status;

    rg_learner_clear(l);
#if RG_TASK == RG_CLASSIFY
    for (size_t label = (size_t)(c.labels - c.spares); label < c.labels; label++)
        rg_load_class(l, &m, &c, label);
#endif
    /* Records that still hold true need not be written again. They must be the oldest ones. */
    for (size_t rank = 0; rank < c.header.count; rank++) {
        const size_t before = l->count;
        const bool unbroken = l->saved == before;
        if (rg_load_sample(l, &m, &c, rank) && unbroken) l->saved = l->count;
    }
    const uint32_t bank_bytes = c.address + RG_CHUNK + c.header.length - c.bank;
    if (c.header.model != RG_MODEL_SIGNATURE) {
        if (status == RG_OK) status = RG_STALE;
    } else if (bank_bytes) {
        rg_read(&m, c.bank, rg_idle_bank(l), sizeof(rg_bank_t));
        if (bank_bytes == sizeof(rg_bank_t) && rg_bank_is_sound(l, rg_idle_bank(l))) {
            rg_bank_go_live(l);
        } else {
            status = RG_DAMAGED;
        }
    }
    if (m.failed) {
        rg_learner_clear(l);
        return RG_IO;
    }
    l->commit = c.header.crc;
    l->changed = status != RG_OK;
    return status;
}

#endif
