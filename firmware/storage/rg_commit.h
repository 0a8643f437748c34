/* A commit is one saved state: a header, then the labels, the grid, the position in the log of
 * each sample, and the learned trees. This file finds the newest commit that is whole. */
#ifndef RG_COMMIT_H
#define RG_COMMIT_H

#include "rg_crc.h"
#include "rg_medium.h"

#define RG_MAGIC UINT32_C(0x774752) /* "RGw" */
#define RG_STORAGE_VERSION UINT32_C(1)

/* Every version keeps the first eight bytes and the last four as they are. */
typedef struct {
    uint32_t magic;      /* with the version in its top byte */
    uint32_t generation; /* one more at each commit */
    uint32_t features;   /* the signature of what a sample means */
    uint32_t model;      /* the signature of the firmware's model */
    uint32_t length;     /* of the body */
    uint16_t count;      /* samples */
    uint16_t cursor;     /* the position after the last record written */
    uint32_t body_crc;   /* over the body, then over each sample in turn */
    uint32_t crc;        /* over the header before it */
} rg_header_t;

typedef struct {
    rg_header_t header;
    uint32_t address;
    uint32_t identities, names, grid, positions, bank; /* addresses of the body's parts */
    uint32_t newest;                                   /* the highest generation of any header */
    uint8_t labels, spares;
    bool found;
} rg_commit_t;

RG_INLINE uint32_t rg_header_crc(const rg_header_t *header) {
    return rg_crc(0, header, sizeof *header - 4);
}

/* One flipped bit is put right. Otherwise it would pass for a save that power loss cut short,
 * and the state before it would come back unannounced. */
static inline bool rg_header_read(rg_medium_t *m, uint32_t address, rg_header_t *header) {
    const uint32_t wrong = rg_read_number(m, address, 3) ^ RG_MAGIC;
    if (wrong & (wrong - 1)) return false;
    rg_read(m, address, header, sizeof *header);
    if (rg_header_crc(header) == header->crc) return true;
    for (size_t bit = 0; bit < 8 * sizeof *header; bit++) {
        ((uint8_t *)header)[bit / 8] ^= (uint8_t)(1u << bit % 8);
        if (rg_header_crc(header) == header->crc) return true;
        ((uint8_t *)header)[bit / 8] ^= (uint8_t)(1u << bit % 8);
    }
    return false;
}

/* Finds the newest header below a generation, or else the oldest. Every possible start is tried,
 * because other firmware may have had other slots. */
RG_OUTLINE bool rg_commit_find(rg_medium_t *m, rg_commit_t *c, uint32_t below, bool oldest) {
    rg_header_t header;
    c->found = false;
    for (uint32_t address = 0; address + RG_CHUNK <= m->storage->size;
         address += m->geometry.unit) {
        if (!rg_header_read(m, address, &header) || header.generation > below - 1) continue;
        if (c->found && (header.generation > c->header.generation) == oldest) continue;
        c->header = header;
        c->address = address;
        c->found = true;
    }
    return c->found;
}

RG_INLINE uint16_t rg_commit_position(rg_medium_t *m, const rg_commit_t *c, size_t rank) {
    return (uint16_t)rg_read_number(m, c->positions + (uint32_t)rank * m->geometry.position,
                                    m->geometry.position);
}

static inline uint32_t rg_crc_stored(rg_medium_t *m, uint32_t crc, uint32_t address,
                                     uint32_t size) {
    uint8_t chunk[RG_CHUNK];
    for (size_t part; size; size -= part, address += part) {
        part = (size_t)RG_MIN(size, RG_CHUNK);
        rg_read(m, address, chunk, part);
        crc = rg_crc(crc, chunk, part);
    }
    return crc;
}

/* Locates the body's parts, and checks it with its samples. */
static inline bool rg_commit_is_whole(rg_medium_t *m, rg_commit_t *c) {
    const uint32_t body = c->address + RG_CHUNK;
    c->labels = (uint8_t)rg_read_number(m, body, 1);
    c->spares = (uint8_t)rg_read_number(m, body + 1, 1);
    c->identities = body + 2;
    c->names = c->identities + 4u * c->labels;
    c->grid = c->names + (uint32_t)RG_LABEL_BYTES * c->spares;
    c->positions = c->grid + (RG_QUANTISED ? UINT32_C(4) * RG_FEATURES : 0);
    c->bank = c->positions + (uint32_t)c->header.count * m->geometry.position;
    if (c->header.length > m->storage->size - body || c->bank > body + c->header.length)
        return false;
    if (c->spares > c->labels) return false;
    uint32_t crc = rg_crc_stored(m, 0, body, c->header.length);
    for (size_t rank = 0; rank < c->header.count; rank++) {
        const uint16_t position = rg_commit_position(m, c, rank);
        crc = rg_crc_stored(m, crc, rg_record_address(m->storage, &m->geometry, position),
                            RG_SAMPLE_BYTES);
    }
    return crc == c->header.body_crc;
}

/* RG_DAMAGED may still find an older commit. */
static inline rg_status_t rg_commit_mount(rg_medium_t *m, rg_commit_t *c) {
    rg_status_t status = RG_OK;
    c->newest = 0;
    for (uint32_t below = UINT32_MAX; below && rg_commit_find(m, c, below, false);
         below = c->header.generation) {
        c->newest = RG_MAX(c->newest, c->header.generation);
        if (c->header.magic != (RG_STORAGE_VERSION << 24 | RG_MAGIC) ||
            c->header.features != RG_FEATURES_SIGNATURE) {
            return m->failed ? RG_IO : RG_FOREIGN;
        }
        if (rg_commit_is_whole(m, c)) return m->failed ? RG_IO : status;
        status = RG_DAMAGED;
    }
    c->found = false;
    return m->failed ? RG_IO : status == RG_OK ? RG_EMPTY : status;
}

#endif
