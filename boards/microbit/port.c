/* The port of the first BBC micro:bit: the nRF51's UART0 on the USB bridge, TIMER0 and NVMC. */
#include "cortex_m.h"

#define CLOCK(offset) REGISTER(0x40000000 + (offset))
#define UART(offset) REGISTER(0x40002000 + (offset))
#define TIMER(offset) REGISTER(0x40008000 + (offset))
#define NVMC(offset) REGISTER(0x4001e000 + (offset))
#define GPIO(offset) REGISTER(0x50000000 + (offset))

enum { HFCLKSTART = 0x000 };
enum {
    STARTRX = 0x000,
    STARTTX = 0x008,
    RXDRDY = 0x108,
    TXDRDY = 0x11c,
    INTENSET = 0x304,
    ENABLE = 0x500,
    PSELTXD = 0x50c,
    PSELRXD = 0x514,
    RXD = 0x518,
    TXD = 0x51c,
    BAUDRATE = 0x524
};
enum { START = 0x000, CAPTURE = 0x040, BITMODE = 0x508, PRESCALER = 0x510, CC = 0x540 };
enum { READY = 0x400, CONFIG = 0x504, ERASEPAGE = 0x508 };
enum { OUTSET = 0x508, PIN_CNF = 0x700 };
enum { READ_ONLY, WRITABLE, ERASABLE };
enum { TX_PIN = 24, RX_PIN = 25, UART_INTERRUPT = 2 };

void rg_port_start(void) {
    CLOCK(HFCLKSTART) = 1; /* the chip moves to the crystal by itself, once that is steady */
    GPIO(OUTSET) = UINT32_C(1) << TX_PIN;
    GPIO(PIN_CNF + 4 * TX_PIN) = 3;  /* an output */
    GPIO(PIN_CNF + 4 * RX_PIN) = 12; /* an input, pulled up */
    UART(PSELTXD) = TX_PIN;
    UART(PSELRXD) = RX_PIN;
    UART(BAUDRATE) = 0x01d7e000; /* 115200 */
    UART(ENABLE) = 4;
    UART(INTENSET) = 4; /* RXDRDY */
    UART(STARTTX) = UART(STARTRX) = 1;
    TIMER(BITMODE) = 3; /* 32 bits */
    TIMER(PRESCALER) = 0;
    TIMER(START) = 1;
}

int rg_port_receive(void) {
    if (!UART(RXDRDY)) {
        sleep_until(UART_INTERRUPT);
        return -1;
    }
    UART(RXDRDY) = 0; /* first, because reading raises it again if more bytes wait */
    return (uint8_t)UART(RXD);
}

void rg_port_send(void *context, uint8_t byte) {
    (void)context;
    UART(TXDRDY) = 0;
    UART(TXD) = byte;
    while (!UART(TXDRDY)) continue;
}

uint32_t rg_port_ticks(void *context) {
    (void)context;
    TIMER(CAPTURE) = 1;
    return TIMER(CC);
}

static void flash_mode(uint32_t mode) {
    while (!NVMC(READY)) continue;
    NVMC(CONFIG) = mode;
    while (!NVMC(READY)) continue;
}

static int flash_write(void *context, uint32_t address, const void *data, uint32_t size) {
    for (uint32_t at = 0, word; at < size; at += 4) {
        rg_copy(&word, (const uint8_t *)data + at, 4);
        flash_mode(WRITABLE);
        REGISTER((uintptr_t)context + address + at) = word;
    }
    flash_mode(READ_ONLY);
    return 0;
}

static int flash_erase(void *context, uint32_t address) {
    flash_mode(ERASABLE);
    NVMC(ERASEPAGE) = (uint32_t)(uintptr_t)context + address;
    flash_mode(READ_ONLY);
    return 0;
}

void rg_port_storage(rg_storage_t *storage) {
    *storage = MAPPED_STORAGE(RG_FLASH_SIZE - RG_STORAGE_SIZE, flash_write, flash_erase);
}
