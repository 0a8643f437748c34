/* The port of the virtual boards, whose one peripheral moves blocks of bytes on command. */
#include "rg_platform.h"
#include "rg_port.h"

typedef struct {
    volatile uint32_t memory;  /* an address in RAM */
    volatile uint32_t size;    /* in bytes; RECEIVE leaves the number received */
    volatile uint32_t flash;   /* an address in flash */
    volatile uint32_t command; /* writing it carries the command out */
} controller_t;

enum { RECEIVE = 1, SEND, PROGRAM, ERASE };

#define CONTROLLER ((controller_t *)0x40000000)
#define STORAGE_START (RG_FLASH_SIZE - RG_STORAGE_SIZE)

static uint8_t received[256], sending[256];
static uint32_t received_size, received_next, sending_size;

static void command(uint32_t code, const void *memory, uint32_t size, uint32_t flash) {
    RG_BARRIER();
    CONTROLLER->memory = (uint32_t)(uintptr_t)memory;
    CONTROLLER->size = size;
    CONTROLLER->flash = flash;
    CONTROLLER->command = code;
    RG_BARRIER();
}

static void flush(void) {
    if (sending_size) command(SEND, sending, sending_size, 0);
    sending_size = 0;
}

void rg_port_start(void) {
}

int rg_port_receive(void) {
    if (received_next == received_size) {
        flush();
        command(RECEIVE, received, sizeof received, 0);
        received_size = CONTROLLER->size;
        received_next = 0;
    }
    return received_size ? received[received_next++] : -1;
}

void rg_port_send(void *context, uint8_t byte) {
    (void)context;
    sending[sending_size++] = byte;
    if (sending_size == sizeof sending) flush();
}

static int flash_read(void *context, uint32_t address, void *data, uint32_t size) {
    (void)context;
    rg_copy(data, (const void *)(uintptr_t)(STORAGE_START + address), size);
    return 0;
}

static int flash_write(void *context, uint32_t address, const void *data, uint32_t size) {
    (void)context;
    command(PROGRAM, data, size, STORAGE_START + address);
    return 0;
}

static int flash_erase(void *context, uint32_t address) {
    (void)context;
    command(ERASE, NULL, RG_STORAGE_BLOCK, STORAGE_START + address);
    return 0;
}

void rg_port_storage(rg_storage_t *storage) {
    const rg_storage_t flash = {NULL,
                                flash_read,
                                flash_write,
                                flash_erase,
                                RG_STORAGE_SIZE,
                                RG_STORAGE_BLOCK,
                                RG_STORAGE_WRITE};
    *storage = flash;
}

extern uint8_t data_start[], data_end[], data_image[], bss_start[], bss_end[];
int main(void);

void reset(void) {
    rg_copy(data_start, data_image, (size_t)(data_end - data_start));
    rg_fill(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
}

/* All three cores start from these two words, with the FPU already on. */
__attribute__((used, section(".vectors"))) static const struct {
    uint32_t stack;
    void (*reset)(void);
} vectors = {0x20000000 + RG_RAM_SIZE, reset};
