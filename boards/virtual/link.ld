/* The virtual boards. Regions are larger than the boards', so that Regrow can say by how much a model is too big. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256M
}

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(4);
    } > FLASH
    .data : {
        data_start = .;
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* .sbss .sbss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM
    data_image = LOADADDR(.data);
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame) }
}
