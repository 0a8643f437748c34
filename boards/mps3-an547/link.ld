/* AN547, in the secure state. It boots from the ITCM, runs from the FPGA's SRAM, and keeps data in the DTCM. */
MEMORY {
    BOOT (r) : ORIGIN = 0x00000000, LENGTH = 16K
    FLASH (rx) : ORIGIN = 0x11000000, LENGTH = 128M
    RAM (rw) : ORIGIN = 0x30000000, LENGTH = 128M
}

SECTIONS { .boot : { KEEP(*(.boot)) } > BOOT }
INCLUDE sections.ld
