/* The sections of a bare-metal program. A board's script gives FLASH and RAM, then includes this.
 * Its regions are larger than the chip's, so that Regrow can say by how much a model is too big. */
SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(4);
    } > FLASH
    .kept (NOLOAD) : { *(.kept) } > RAM
    .data : {
        data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        data_end = .;
    } > RAM AT > FLASH
    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    } > RAM
    data_image = LOADADDR(.data);
    ram_start = ORIGIN(RAM);
    kept_size = SIZEOF(.kept);
    /DISCARD/ : { *(.boot .ARM.exidx* .ARM.extab* .eh_frame) }
}
