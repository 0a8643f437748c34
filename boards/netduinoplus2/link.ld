/* The STM32F405. Sectors 1 to 4 are the storage, so the program starts at sector 5. */
MEMORY {
    BOOT (r) : ORIGIN = 0x08000000, LENGTH = 16K
    FLASH (rx) : ORIGIN = 0x08020000, LENGTH = 128M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128M
}

SECTIONS { .boot : { KEEP(*(.boot)) } > BOOT }
INCLUDE sections.ld
