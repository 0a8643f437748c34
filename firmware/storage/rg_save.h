/* Saves and wipes the state, one erase or one short write at a time.
 *
 * A save never touches the newest commit or a page that it names. It appends the new samples to
 * the log, then writes a commit in the next slot, and that commit's header last of all. */
#ifndef RG_SAVE_H
#define RG_SAVE_H

#include "rg_bank.h"
#include "rg_commit.h"

enum { RG_SAVE_PLAN, RG_SAVE_SAMPLES, RG_SAVE_BODY, RG_SAVE_SUM, RG_WIPE_COMMITS, RG_WIPE_REST };

static inline uint8_t rg_record_byte(const rg_learner_t *l, size_t slot, uint32_t at) {
    if (at >= RG_SAMPLE_BYTES) return 0xff;
    if (at < sizeof(rg_target_t)) return ((const uint8_t *)&l->target[slot])[at];
    at -= sizeof(rg_target_t);
    return ((const uint8_t *)&l->code[at / sizeof(rg_code_t)][slot])[at % sizeof(rg_code_t)];
}

/* A byte of the commit's body, or -1 past its end. */
static inline int rg_body_byte(const rg_learner_t *l, const rg_geometry_t *g, uint32_t at) {
    const size_t labels = rg_labels_count(l), spares = labels ? labels - RG_FACTORY_CLASSES : 0;
    if (at < 2) return (int)(at ? spares : labels);
    at -= 2;
#if RG_TASK == RG_CLASSIFY
    if (at < 4 * labels) return (uint8_t)(rg_labels_identity(l, (size_t)at / 4) >> at % 4 * 8);
    at -= 4 * labels;
#endif
#if RG_SPARES && RG_LABEL_BYTES
    if (at < spares * RG_LABEL_BYTES)
        return l->spare_name[at / RG_LABEL_BYTES][at % RG_LABEL_BYTES];
    at -= spares * RG_LABEL_BYTES;
#endif
#if RG_QUANTISED
    if (at < UINT32_C(4) * RG_FEATURES) return (uint8_t)(rg_grid((size_t)(at / 4)) >> at % 4 * 8);
    at -= UINT32_C(4) * RG_FEATURES;
#endif
    const unsigned wide = g->position - 1u;
    if (at >> wide < l->saved)
        return (uint8_t)(l->position[l->order[at >> wide]] >> (at & wide) * 8);
    at -= (uint32_t)l->saved << wide;
    return l->live && at < sizeof(rg_bank_t) ? ((const uint8_t *)rg_live_bank(l))[at] : -1;
}

/* Marks a page as one that this save must not erase. Returns whether it was free. */
static inline bool rg_pin(rg_saver_t *s, size_t page) {
    const uint8_t bit = (uint8_t)(1u << page % 8);
    if (s->pinned[page / 8] & bit) return false;
    s->pinned[page / 8] |= bit;
    s->free_pages--;
    return true;
}

/* Pins what the newest commit needs, and picks the next slot that it does not reach into. */
static inline void rg_save_avoid(rg_learner_t *l, rg_medium_t *m, const rg_commit_t *c) {
    rg_saver_t *s = &l->work.saver;
    const rg_geometry_t *g = &m->geometry;
    const uint32_t end = c->address + RG_CHUNK + c->header.length;
    uint32_t log_start = m->storage->size;
    for (size_t rank = 0; rank < c->header.count; rank++) {
        const size_t page = rg_commit_position(m, c, rank) / g->per_page;
        log_start = RG_MIN(log_start, rg_page_address(m->storage, g, page));
        if (page < g->pages) rg_pin(s, page);
    }
    for (size_t page = 0; page < g->pages; page++) {
        const uint32_t start = rg_page_address(m->storage, g, page);
        if (start < end && c->address < start + g->page) rg_pin(s, page);
    }
    for (size_t slot = g->slots; slot--;) {
        const uint32_t start = rg_slot_address(g, slot), stop = rg_slot_address(g, slot + 1);
        const bool clear = (stop <= c->address || start >= end) && stop <= log_start;
        if (clear && (start >= end || s->address < end)) s->address = start;
    }
    s->cursor = c->header.cursor;
}

/* Plans one commit. Returns RG_BUSY if there is something to write. */
static inline rg_status_t rg_save_plan(rg_learner_t *l, rg_medium_t *m) {
    rg_saver_t *s = &l->work.saver;
    const rg_geometry_t *g = &m->geometry;
    rg_commit_t c;
    const rg_status_t status = rg_commit_mount(m, &c);
    if (status == RG_FOREIGN || status == RG_IO) return status;
    rg_fill(s, 0, sizeof *s);
    if (!l->count && !l->live && rg_labels_count(l) <= RG_FACTORY_CLASSES) {
        /* A state that is empty only because nothing was loaded must not wipe what is stored. */
        if (!l->changed) return RG_OK;
        s->phase = RG_WIPE_COMMITS;
        return RG_BUSY;
    }
    if (!c.found || c.header.crc != l->commit) {
        l->saved = 0;
    } else if (!l->changed && status == RG_OK) {
        return RG_OK;
    }
    s->generation = c.newest + 1;
    s->free_pages = g->pages;
    if (c.found) rg_save_avoid(l, m, &c);
    for (size_t rank = 0; rank < l->saved; rank++) {
        if (l->position[l->order[rank]] / g->per_page >= g->pages) l->saved = (uint16_t)rank;
    }

    /* The last page is filled on, unless a save that was cut short has been there. */
    const uint16_t used = s->cursor % g->per_page;
    const uint32_t rest = (uint32_t)(g->per_page - used) * g->record;
    if (used && l->saved && s->cursor / g->per_page < g->pages &&
        rg_is_blank(m, rg_record_address(m->storage, g, s->cursor), rest)) {
        s->room = (uint16_t)(g->per_page - used);
        rg_pin(s, s->cursor / g->per_page);
    }
    /* A whole store must always fit beside the pinned pages. Before it no longer does, all is
     * copied. */
    const size_t unsaved = (size_t)(l->count - l->saved),
                 extra = unsaved - RG_MIN(unsaved, s->room);
    if (g->per_page > 1 && s->free_pages < g->full + (extra + g->per_page - 1) / g->per_page)
        l->saved = s->room = 0;
    s->phase = RG_SAVE_SAMPLES;
    return RG_BUSY;
}

/* Erases the next block of the range that starts at `start`, if `offset` has reached it. */
static inline bool rg_save_erased_ahead(rg_saver_t *s, rg_medium_t *m, uint32_t start,
                                        uint32_t offset) {
    if (!m->storage->erase || offset < s->erased) return false;
    rg_erase(m, start + s->erased);
    s->erased += m->storage->block_size;
    return true;
}

static inline void rg_save_sample(rg_learner_t *l, rg_medium_t *m) {
    rg_saver_t *s = &l->work.saver;
    const rg_geometry_t *g = &m->geometry;
    /* With no page left, a commit of the samples so far frees the pages of the evicted ones. */
    if (l->saved == l->count || (!s->room && !s->free_pages)) {
        s->phase = RG_SAVE_BODY;
        s->erased = 0;
        return;
    }
    if (!s->room) {
        size_t page = (size_t)(((uint32_t)s->cursor + g->per_page - 1) / g->per_page % g->pages);
        while (!rg_pin(s, page)) page = (page + 1) % g->pages;
        s->cursor = (uint16_t)(page * g->per_page);
        s->room = g->per_page;
        s->erased = 0;
    }
    const uint32_t address = rg_record_address(m->storage, g, s->cursor);
    if (s->room == g->per_page && rg_save_erased_ahead(s, m, address, g->page - 1)) return;

    const size_t slot = l->order[l->saved], size = (size_t)RG_MIN(g->record - s->offset, RG_CHUNK);
    uint8_t chunk[RG_CHUNK];
    for (size_t i = 0; i < size; i++) chunk[i] = rg_record_byte(l, slot, s->offset + i);
    rg_write(m, address + s->offset, chunk, size);
    s->offset += size;
    if (s->offset < g->record) return;
    s->offset = 0;
    s->room--;
    l->position[slot] = s->cursor++;
    l->saved++;
}

static inline void rg_save_body(rg_learner_t *l, rg_medium_t *m) {
    rg_saver_t *s = &l->work.saver;
    uint8_t chunk[RG_CHUNK];
    size_t size = 0;
    for (int byte;
         size < RG_CHUNK && (byte = rg_body_byte(l, &m->geometry, s->offset + size)) >= 0;)
        chunk[size++] = (uint8_t)byte;
    if (!size) {
        s->phase = RG_SAVE_SUM;
        return;
    }
    if (rg_save_erased_ahead(s, m, s->address, RG_CHUNK + s->offset)) return;
    rg_fill(chunk + size, 0xff, RG_CHUNK - size);
    rg_write(m, s->address + RG_CHUNK + s->offset, chunk,
             (size_t)rg_round_up(size, m->storage->write_size));
    s->crc = rg_crc(s->crc, chunk, size);
    s->offset += size;
}

/* Adds a sample to the checksum, and after the last one writes the header. */
static inline rg_status_t rg_save_finish(rg_learner_t *l, rg_medium_t *m) {
    rg_saver_t *s = &l->work.saver;
    if (s->summed < l->saved) {
        const size_t slot = l->order[s->summed++];
        s->crc = rg_crc(s->crc, &l->target[slot], sizeof(rg_target_t));
        for (size_t feature = 0; feature < RG_FEATURES; feature++)
            s->crc = rg_crc(s->crc, &l->code[feature][slot], sizeof(rg_code_t));
        return RG_BUSY;
    }
    rg_header_t header = {RG_STORAGE_VERSION << 24 | RG_MAGIC,
                          s->generation,
                          RG_FEATURES_SIGNATURE,
                          RG_MODEL_SIGNATURE,
                          s->offset,
                          l->saved,
                          s->cursor,
                          s->crc,
                          0};
    l->commit = header.crc = rg_header_crc(&header);
    rg_write(m, s->address, (const uint8_t *)&header, sizeof header);
    l->changed = l->saved < l->count;
    s->phase = RG_SAVE_PLAN;
    return l->changed ? RG_BUSY : RG_OK;
}

/* The oldest commit goes first, so that power loss cannot bring an earlier state back. */
static inline rg_status_t rg_wipe_step(rg_learner_t *l, rg_medium_t *m) {
    rg_saver_t *s = &l->work.saver;
    rg_commit_t c;
    l->saved = 0;
    l->changed = 1;
    if (s->phase == RG_WIPE_REST) {
        s->address = rg_wipe(m, s->address);
        return s->address < m->storage->size ? RG_BUSY : RG_OK;
    }
    if (!rg_commit_find(m, &c, UINT32_MAX, true)) {
        s->phase = RG_WIPE_REST;
    } else {
        rg_wipe(m, c.address);
        m->failed |= rg_header_read(m, c.address, &c.header);
    }
    return RG_BUSY;
}

/* With `wipe`, it erases every stored copy instead, whoever wrote it. */
static inline rg_status_t rg_learner_save_step(rg_learner_t *l, const rg_storage_t *storage,
                                               bool wipe) {
    rg_saver_t *s = &l->work.saver;
    rg_medium_t m;
    if (l->activity == RG_TRAINING) return RG_BUSY;
    rg_status_t status = rg_medium_open(&m, storage);
    if (status == RG_INVALID || (status == RG_FULL && !wipe)) return status;
    if (l->activity != RG_SAVING || (wipe && s->phase < RG_WIPE_COMMITS)) {
        s->phase = wipe ? RG_WIPE_COMMITS : RG_SAVE_PLAN;
        s->address = 0;
    }
    status = RG_BUSY;
    switch (s->phase) {
    case RG_SAVE_PLAN:
        status = rg_save_plan(l, &m);
        break;
    case RG_SAVE_SAMPLES:
        rg_save_sample(l, &m);
        break;
    case RG_SAVE_BODY:
        rg_save_body(l, &m);
        break;
    case RG_SAVE_SUM:
        status = rg_save_finish(l, &m);
        break;
    default:
        status = rg_wipe_step(l, &m);
    }
    if (m.failed) {
        status = RG_IO;
        l->saved = 0;
        l->changed = 1;
    }
    l->activity = status == RG_BUSY ? RG_SAVING : RG_IDLE;
    return status;
}

/* RG_BUSY only while a training is under way. */
static inline rg_status_t rg_learner_save(rg_learner_t *l, const rg_storage_t *storage, bool wipe) {
    rg_status_t status;
    do status = rg_learner_save_step(l, storage, wipe);
    while (status == RG_BUSY && l->activity == RG_SAVING);
    return status;
}

#endif
