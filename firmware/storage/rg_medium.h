/* Checked reads, writes and erases through the user's callbacks. */
#ifndef RG_MEDIUM_H
#define RG_MEDIUM_H

#include "rg_geometry.h"

/* The first failure is remembered, so that a run of calls needs one check at its end. */
typedef struct {
    const rg_storage_t *storage;
    rg_geometry_t geometry;
    bool failed;
} rg_medium_t;

static inline rg_status_t rg_medium_open(rg_medium_t *m, const rg_storage_t *storage) {
    m->storage = storage;
    m->failed = false;
    return rg_geometry(storage, &m->geometry);
}

/* Gives zeros beyond the area's end, where only damaged state can point. */
RG_OUTLINE void rg_read(rg_medium_t *m, uint32_t address, void *data, size_t size) {
    const rg_storage_t *storage = m->storage;
    if (address <= storage->size && size <= storage->size - address && !m->failed) {
        if (!storage->read(storage->context, address, data, (uint32_t)size)) return;
        m->failed = true;
    }
    rg_fill(data, 0, size);
}

/* A little-endian number of up to four bytes. */
RG_OUTLINE uint32_t rg_read_number(rg_medium_t *m, uint32_t address, size_t size) {
    uint32_t number = 0;
    rg_read(m, address, &number, size);
    return number;
}

/* Writes up to RG_CHUNK bytes, and reads them back. */
RG_OUTLINE void rg_write(rg_medium_t *m, uint32_t address, const uint8_t *data, size_t size) {
    uint8_t found[RG_CHUNK];
    if (m->failed || m->storage->write(m->storage->context, address, data, (uint32_t)size))
        m->failed = true;
    rg_read(m, address, found, size);
    while (size--) m->failed |= found[size] != data[size];
}

RG_OUTLINE bool rg_is_blank(rg_medium_t *m, uint32_t address, uint32_t size) {
    uint8_t found[RG_CHUNK];
    for (size_t part; size; size -= part, address += part) {
        part = (size_t)RG_MIN(size, RG_CHUNK);
        rg_read(m, address, found, part);
        for (size_t i = 0; i < part; i++) {
            if (found[i] != 0xff) return false;
        }
    }
    return true;
}

RG_INLINE void rg_erase(rg_medium_t *m, uint32_t address) {
    if (m->failed || m->storage->erase(m->storage->context, address)) m->failed = true;
}

/* Blanks a block, or a chunk where there are no blocks. Returns the address after it. */
static inline uint32_t rg_wipe(rg_medium_t *m, uint32_t address) {
    const uint32_t size =
        m->storage->erase ? m->storage->block_size : RG_MIN(RG_CHUNK, m->storage->size - address);
    if (rg_is_blank(m, address, size)) return address + size;
    if (m->storage->erase) {
        rg_erase(m, address);
    } else {
        uint8_t blank[RG_CHUNK];
        rg_fill(blank, 0xff, sizeof blank);
        rg_write(m, address, blank, (size_t)size);
    }
    return address + size;
}

#endif
