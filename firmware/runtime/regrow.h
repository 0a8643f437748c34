/* The types that all Regrow models in one program share. */
#ifndef REGROW_H
#define REGROW_H

#include <stddef.h>
#include <stdint.h>

/* The numbers travel over the serial link, so they never change. */
typedef enum {
    RG_OK = 0,
    RG_BUSY = 1,     /* more steps are needed, or a training or a save is under way */
    RG_KEPT = 2,     /* the samples would not help: the model in service stays */
    RG_STALE = 3,    /* the samples were loaded; the stored model was for other firmware */
    RG_EMPTY = 4,    /* nothing is stored */
    RG_FOREIGN = 5,  /* the storage holds state for other features; only an erase removes it */
    RG_DAMAGED = 6,  /* the newest stored state fails its checksum */
    RG_INVALID = 7,  /* an unknown label, an infinite value or a malformed argument */
    RG_FULL = 8,     /* the storage is too small, or no spare label is left */
    RG_IO = 9,       /* a storage callback failed, or a write did not stick */
    RG_REFUSED = 10, /* this firmware does not have that command */
    RG_CLOSED = 11   /* the link needs a greeting first: the device has restarted */
} rg_status_t;

/* An area of NOR flash or EEPROM that belongs to one model. Addresses count from its start.
 * Each callback returns 0 when it succeeds. */
typedef struct {
    void *context;
    int (*read)(void *context, uint32_t address, void *data, uint32_t size);
    /* Address and size are multiples of write_size. The size is at most 32. */
    int (*write)(void *context, uint32_t address, const void *data, uint32_t size);
    /* Erases the block at the address. NULL where bytes can be overwritten, as in an EEPROM. */
    int (*erase)(void *context, uint32_t address);
    uint32_t size;       /* bytes; a multiple of block_size */
    uint32_t block_size; /* bytes per erase, a multiple of 32; 1 where erase is NULL */
    uint32_t write_size; /* bytes in the smallest write: 1, 2, 4, 8, 16 or 32 */
} rg_storage_t;

/* One row of a model's summary table. */
typedef struct {
    char name[16];
    uint32_t outputs; /* values that the layer writes */
    uint32_t flash;   /* bytes of constant tables */
    uint32_t ram;     /* bytes of state, apart from the shared buffer */
} rg_layer_info_t;

/* Called after each layer with its output. Read a timer here to time the layers. */
typedef void (*rg_layer_hook_t)(void *context, unsigned layer, const void *output);

/* Sends one byte to the host. */
typedef void (*rg_send_t)(void *context, uint8_t byte);

#endif
