/* What the ports of Cortex-M chips share: registers, sleeping, and reading and faking flash. */
#ifndef RG_CORTEX_M_H
#define RG_CORTEX_M_H

#include "rg_platform.h"
#include "rg_port.h"

#define REGISTER(address) (*(volatile uint32_t *)(uintptr_t)(address))

/* Sleeps until the interrupt is raised. Interrupts stay masked, so it needs no handler. */
static inline void sleep_until(unsigned interrupt) {
    const uint32_t word = 4 * (interrupt / 32), bit = UINT32_C(1) << interrupt % 32;
    REGISTER(0xe000e100 + word) = bit; /* NVIC_ISER */
    __asm__ volatile("dsb\n\twfi" ::: "memory");
    REGISTER(0xe000e280 + word) = bit; /* NVIC_ICPR */
}

/* Storage callbacks whose context is the area's address. The last two make RAM act as NOR flash. */

static inline int mapped_read(void *context, uint32_t address, void *data, uint32_t size) {
    rg_copy(data, (const uint8_t *)context + address, size);
    return 0;
}

static inline int ram_write(void *context, uint32_t address, const void *data, uint32_t size) {
    while (size--) ((uint8_t *)context)[address + size] &= ((const uint8_t *)data)[size];
    return 0;
}

static inline int ram_erase(void *context, uint32_t address) {
    rg_fill((uint8_t *)context + address, 0xff, RG_STORAGE_BLOCK);
    return 0;
}

#define MAPPED_STORAGE(start, write, erase)                                                        \
    ((rg_storage_t){(void *)(start), mapped_read, write, erase, RG_STORAGE_SIZE, RG_STORAGE_BLOCK, \
                    RG_STORAGE_WRITE})

#endif
