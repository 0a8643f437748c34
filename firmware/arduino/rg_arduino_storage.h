/* rg_arduino_storage(): where an Arduino board keeps what its model learned, or NULL on a core that
 * is not known here. There is one area a board; a second model that learns needs one of your own.
 */
#ifndef RG_ARDUINO_STORAGE_H
#define RG_ARDUINO_STORAGE_H

#include <Arduino.h>
#include <string.h>

#include "regrow.h"

/* The bytes of flash to take. They do not follow the model, so that a new one finds the samples. */
#ifndef RG_STORAGE_SIZE
#define RG_STORAGE_SIZE 262144UL
#endif

#if defined(__AVR__)
#include "rg_eeprom.h"

inline const rg_storage_t *rg_arduino_storage() {
    static const rg_storage_t storage = RG_EEPROM;
    return &storage;
}

#elif defined(ARDUINO_ARCH_ESP32)
#include <esp_partition.h>

/* The partition named "regrow", and no other, since any other may hold the sketch's own files. */
inline const rg_storage_t *rg_arduino_storage() {
    typedef const esp_partition_t *part_t;
    static const part_t part =
        esp_partition_find_first(ESP_PARTITION_TYPE_DATA, ESP_PARTITION_SUBTYPE_ANY, "regrow");
    if (!part) return NULL;
    static const rg_storage_t storage = {
        NULL,
        [](void *, uint32_t at, void *data, uint32_t size) -> int {
            return esp_partition_read(part, at, data, size);
        },
        [](void *, uint32_t at, const void *data, uint32_t size) -> int {
            return esp_partition_write(part, at, data, size);
        },
        [](void *, uint32_t at) -> int { return esp_partition_erase_range(part, at, 4096); },
        part->size,
        4096,
        4};
    return &storage;
}

#elif defined(ARDUINO_ARCH_RP2040) || defined(ARDUINO_ARCH_MBED) && defined(NRF52840_XXAA) ||      \
    defined(STM32L476xx)
#include "rg_arduino_flash.h"

/* The top of the flash, unless the sketch reaches into it. */
inline const rg_storage_t *rg_arduino_storage() {
    static const uintptr_t start = rg_flash_end() - RG_STORAGE_SIZE;
    static const rg_storage_t storage = {
        NULL,
        [](void *, uint32_t at, void *data, uint32_t size) -> int {
            return !memcpy(data, (const void *)(start + at), size);
        },
        [](void *, uint32_t at, const void *data, uint32_t size) {
            return rg_flash_write(start + at, data, size);
        },
        [](void *, uint32_t at) { return rg_flash_erase(start + at); },
        RG_STORAGE_SIZE,
        RG_FLASH_BLOCK,
        RG_FLASH_WRITE};
    return rg_sketch_end() <= start ? &storage : NULL;
}

#else
inline const rg_storage_t *rg_arduino_storage() {
    return NULL;
}
#endif

#endif
