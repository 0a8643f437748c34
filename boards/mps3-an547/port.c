/* The port of Arm's MPS3 with the AN547 image: UART0, the system counter, and the top of the SRAM
 * that the program is loaded into. That outlasts a reset, but on the real board not a power cut. */
#include "cortex_m.h"

#define UART(offset) REGISTER(0x59303000 + (offset))
#define COUNTER(offset) REGISTER(0x58100000 + (offset))

enum { DATA = 0x00, STATE = 0x04, CTRL = 0x08, INTCLEAR = 0x0c, BAUDDIV = 0x10 };
enum { TX_FULL = 1, RX_FULL = 2, TX_ENABLE = 1, RX_ENABLE = 2, RX_INTERRUPT_ENABLE = 8 };
enum { CNTCR = 0x00, CNTCV = 0x08 };
enum { RX_INTERRUPT = 33 };
#define SRAM 0x11000000

void rg_port_start(void) {
    UART(BAUDDIV) = 25000000 / 115200;
    UART(CTRL) = TX_ENABLE | RX_ENABLE | RX_INTERRUPT_ENABLE;
    COUNTER(CNTCR) = 1;
}

int rg_port_receive(void) {
    UART(INTCLEAR) = RX_FULL;
    if (UART(STATE) & RX_FULL) return (uint8_t)UART(DATA);
    sleep_until(RX_INTERRUPT);
    return -1;
}

void rg_port_send(void *context, uint8_t byte) {
    (void)context;
    while (UART(STATE) & TX_FULL) continue;
    UART(DATA) = byte;
}

uint32_t rg_port_ticks(void *context) {
    (void)context;
    return COUNTER(CNTCV);
}

void rg_port_storage(rg_storage_t *storage) {
    *storage = MAPPED_STORAGE(SRAM + RG_FLASH_SIZE - RG_STORAGE_SIZE, ram_write, ram_erase);
}
