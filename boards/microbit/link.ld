/* The nRF51822, without a SoftDevice. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 128M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128M
}

INCLUDE sections.ld
