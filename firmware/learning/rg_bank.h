/* What has been learned. There are two banks: one is in service while the other is written. */
#ifndef RG_BANK_H
#define RG_BANK_H

#include "rg_labels.h"
#include "rg_samples.h"

/* NULL while the factory model is in service. */
RG_INLINE const rg_bank_t *rg_live_bank(const rg_learner_t *l) {
    const uint8_t live = l->live;
    RG_BARRIER();
    return live ? &l->bank[live - 1] : NULL;
}

RG_INLINE rg_bank_t *rg_idle_bank(rg_learner_t *l) {
    return &l->bank[l->live == 1];
}

/* One byte write, so a prediction that interrupts sees the whole old model or the whole new one. */
RG_INLINE void rg_bank_go_live(rg_learner_t *l) {
    RG_BARRIER();
    l->live = l->live == 1 ? 2 : 1;
    l->changed = 1;
}

#endif
