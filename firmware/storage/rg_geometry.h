/* Where things lie in a storage area: slots for commits from its start, and the pages of the
 * sample log from its end. docs/formats.md gives the bytes. */
#ifndef RG_GEOMETRY_H
#define RG_GEOMETRY_H

#include "rg_plan.h"

#define RG_CHUNK 32 /* the most bytes in one write, and the size of a commit's header */

typedef struct {
    uint32_t record;   /* bytes per sample, padded to whole writes */
    uint32_t page;     /* bytes that are erased and reused together */
    uint32_t unit;     /* commits start at multiples of it */
    uint32_t units;    /* before the log */
    uint16_t per_page; /* records */
    uint16_t pages;
    uint16_t full;    /* pages that a full store takes */
    uint16_t slots;   /* a power of two, so that another model's slots nest in these */
    uint8_t position; /* bytes in a record's position */
} rg_geometry_t;

RG_INLINE uint32_t rg_round_up(uint32_t size, uint32_t unit) {
    return (size + unit - 1) / unit * unit;
}

/* RG_FULL leaves a geometry with no pages and no slots, which still serves for reading. */
RG_OUTLINE rg_status_t rg_geometry(const rg_storage_t *storage, rg_geometry_t *g) {
    const uint32_t write = storage->write_size, block = storage->erase ? storage->block_size : 1;
    if (!write || write > RG_CHUNK || RG_CHUNK % write || !block) return RG_INVALID;
    if ((storage->erase && block % RG_CHUNK) || storage->size % RG_MAX(block, write))
        return RG_INVALID;
    g->record = rg_round_up(RG_SAMPLE_BYTES, write);
    g->page = rg_round_up(g->record, block);
    g->unit = RG_MAX(RG_MAX(block, write), 8);
    g->per_page = (uint16_t)RG_MIN(g->page / g->record, 8192);
    g->full = (uint16_t)((RG_CAPACITY + g->per_page - 1u) / g->per_page);
    g->position = storage->size / RG_SAMPLE_BYTES > 256 ? 2 : 1;
    g->pages = g->slots = 0;

    /* Where a page holds several records, its live ones must be copied before it can be erased. */
    const uint32_t slot =
        rg_round_up(RG_COMMIT_BYTES + (uint32_t)RG_CAPACITY * g->position, g->unit);
    if (storage->size < 2 * slot + g->page * g->full * (g->per_page > 1 ? 2 : 1)) return RG_FULL;
    g->pages = (uint16_t)RG_MIN((storage->size - 2 * slot) / g->page, 3u * g->full);
    g->units = (storage->size - g->pages * g->page) / g->unit;
    for (g->slots = 2; g->slots < 256 && g->units / (2u * g->slots) * g->unit >= slot;)
        g->slots *= 2;
    return RG_OK;
}

static inline uint32_t rg_slot_address(const rg_geometry_t *g, uint32_t slot) {
    return g->units / g->slots * slot * g->unit + g->units % g->slots * slot / g->slots * g->unit;
}

RG_INLINE uint32_t rg_page_address(const rg_storage_t *storage, const rg_geometry_t *g,
                                   uint32_t page) {
    return storage->size - (page + 1) * g->page;
}

static inline uint32_t rg_record_address(const rg_storage_t *storage, const rg_geometry_t *g,
                                         uint16_t position) {
    return rg_page_address(storage, g, position / g->per_page) + position % g->per_page * g->record;
}

#endif
