/* Writing and erasing the program's own flash, through each Arduino core's driver. */
#ifndef RG_ARDUINO_FLASH_H
#define RG_ARDUINO_FLASH_H

#if defined(STM32L476xx)
#define RG_FLASH_BLOCK FLASH_PAGE_SIZE
#define RG_FLASH_WRITE 8
extern "C" uint8_t _sidata[], _sdata[], _edata[];

inline uintptr_t rg_flash_end() {
    return FLASH_BASE + FLASH_SIZE;
}

inline uintptr_t rg_sketch_end() {
    return (uintptr_t)_sidata + (uintptr_t)_edata - (uintptr_t)_sdata;
}

inline int rg_flash_write(uintptr_t address, const void *data, uint32_t size) {
    int failed = HAL_FLASH_Unlock();
    __HAL_FLASH_CLEAR_FLAG(FLASH_FLAG_ALL_ERRORS);
    for (uint32_t at = 0; at < size && !failed; at += 8) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)data + at, 8);
        /* Ones are left unwritten: written, they would look blank and yet refuse another write. */
        if (~word) failed = HAL_FLASH_Program(FLASH_TYPEPROGRAM_DOUBLEWORD, address + at, word);
    }
    HAL_FLASH_Lock();
    return failed;
}

inline int rg_flash_erase(uintptr_t address) {
    FLASH_EraseInitTypeDef page;
    uint32_t faulty;
    page.TypeErase = FLASH_TYPEERASE_PAGES;
    page.Banks = address - FLASH_BASE < FLASH_BANK_SIZE ? FLASH_BANK_1 : FLASH_BANK_2;
    page.Page = (address - FLASH_BASE) % FLASH_BANK_SIZE / FLASH_PAGE_SIZE;
    page.NbPages = 1;
    HAL_FLASH_Unlock();
    __HAL_FLASH_CLEAR_FLAG(FLASH_FLAG_ALL_ERRORS);
    const int failed = HAL_FLASHEx_Erase(&page, &faulty);
    HAL_FLASH_Lock();
    return failed;
}

#else
#define RG_FLASH_BLOCK 4096
#define RG_FLASH_WRITE 4

#if defined(ARDUINO_ARCH_MBED)
#include <mbed.h>

inline mbed::FlashIAP &rg_flash() {
    static mbed::FlashIAP flash;
    static const int started = flash.init();
    (void)started;
    return flash;
}

inline uintptr_t rg_flash_end() {
    return rg_flash().get_flash_start() + rg_flash().get_flash_size();
}

inline uintptr_t rg_sketch_end() {
    return FLASHIAP_APP_ROM_END_ADDR;
}

inline int rg_flash_program(uintptr_t address, const uint8_t *data, uint32_t size) {
    return rg_flash().program(data, address, size);
}

inline int rg_flash_erase(uintptr_t address) {
    return rg_flash().erase(address, RG_FLASH_BLOCK);
}

#else /* the Arduino-Pico core, whose file system and EEPROM come after this area */
#include <hardware/flash.h>
extern "C" uint8_t _FS_start, __flash_binary_end;

inline uintptr_t rg_flash_end() {
    return (uintptr_t)&_FS_start;
}

inline uintptr_t rg_sketch_end() {
    return (uintptr_t)&__flash_binary_end;
}

/* Without data, it erases. No code may run from the flash meanwhile. */
inline int rg_flash_program(uintptr_t address, const uint8_t *data, uint32_t size) {
#ifndef __FREERTOS
    noInterrupts();
#endif
    rp2040.idleOtherCore();
    if (data) flash_range_program(address - XIP_BASE, data, size);
    if (!data) flash_range_erase(address - XIP_BASE, size);
    rp2040.resumeOtherCore();
#ifndef __FREERTOS
    interrupts();
#endif
    return 0;
}

inline int rg_flash_erase(uintptr_t address) {
    return rg_flash_program(address, NULL, RG_FLASH_BLOCK);
}
#endif

/* An RP2040 programs whole pages, in which ones change nothing. */
inline int rg_flash_write(uintptr_t address, const void *data, uint32_t size) {
#if defined(ARDUINO_ARCH_RP2040)
    const uint32_t page = 256;
#else
    const uint32_t page = 4;
#endif
    const uint32_t lead = address % page;
    alignas(4) uint8_t pages[page + (page > 32 ? page : 32)];
    memset(pages, 0xff, sizeof pages);
    memcpy(pages + lead, data, size);
    return rg_flash_program(address - lead, pages, (lead + size + page - 1) / page * page);
}
#endif

#endif
