/* A native .mpy is one block that is loaded anywhere, and starts at its first byte. */
SECTIONS {
    . = 0;
    .text : {
        KEEP(*(.entry))
        *(.text .text.* .rodata .rodata.* .srodata .srodata.* .data.rel.ro .data.rel.ro.* .got .got.*)
        . = ALIGN(8);
        HIDDEN(rg_loaded = .);
        QUAD(0) QUAD(0) QUAD(0)
    }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .hash : { *(.hash) }
    .gnu.hash : { *(.gnu.hash) }
    .relocations : { *(.rel.dyn .rela.dyn) }
    .variables : { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.* COMMON) }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame*) }
}
