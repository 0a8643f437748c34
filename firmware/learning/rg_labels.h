/* Classes by identity, so that a sample keeps its meaning when a new factory model reorders them.
 * An integer label is its own identity, and a text label's is the CRC-32 of its UTF-8.
 * The spare classes follow the factory's, and are claimed in order. */
#ifndef RG_LABELS_H
#define RG_LABELS_H

#include "rg_plan.h"

#define RG_FACTORY_CLASSES (RG_CLASSES - RG_SPARES)

RG_INLINE size_t rg_labels_count(const rg_learner_t *l) {
#if RG_SPARES
    return RG_FACTORY_CLASSES + (size_t)l->spares;
#else
    (void)l;
    return RG_TASK == RG_CLASSIFY ? RG_CLASSES : 0;
#endif
}

#if RG_TASK == RG_CLASSIFY
static inline uint32_t rg_labels_identity(const rg_learner_t *l, size_t index) {
#if RG_SPARES
    if (index >= RG_FACTORY_CLASSES) return l->spare_identity[index - RG_FACTORY_CLASSES];
#else
    (void)l;
#endif
    return rg_get(RG_CONSTANT(RG_IDENTITIES), index);
}

/* The class with this identity, or RG_CLASSES. A new identity claims a spare class if one is left;
 * for text labels that takes a name of RG_LABEL_BYTES. */
static inline size_t rg_labels_find(rg_learner_t *l, uint32_t identity, const uint8_t *name) {
    size_t index = 0;
    for (; index < rg_labels_count(l); index++) {
        if (rg_labels_identity(l, index) == identity) return index;
    }
    if (index == RG_CLASSES || (RG_LABEL_BYTES && !name)) return RG_CLASSES;
#if RG_SPARES
#if RG_LABEL_BYTES
    rg_copy(l->spare_name[l->spares], name, RG_LABEL_BYTES - 1);
#endif
    l->spare_identity[l->spares++] = identity;
    l->changed = 1;
#endif
    return index;
}
#endif

#endif
