/* An AVR's whole EEPROM as an rg_storage_t, with or without Arduino. */
#ifndef RG_EEPROM_H
#define RG_EEPROM_H

#include <avr/eeprom.h>

#include "regrow.h"

static inline int rg_eeprom_read(void *context, uint32_t address, void *data, uint32_t size) {
    (void)context;
    eeprom_read_block(data, (const void *)(uintptr_t)address, (size_t)size);
    return 0;
}

static inline int rg_eeprom_write(void *context, uint32_t address, const void *data,
                                  uint32_t size) {
    (void)context;
    eeprom_update_block(data, (void *)(uintptr_t)address, (size_t)size);
    return 0;
}

#define RG_EEPROM {NULL, rg_eeprom_read, rg_eeprom_write, NULL, E2END + 1, 1, 1}

#endif
