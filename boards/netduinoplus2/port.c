/* The port of the Netduino Plus 2: the STM32F405's USART6 on D0 and D1, TIM2, and flash sectors 1
 * to 4. It stays on the internal 16 MHz oscillator, at which the flash has no wait states. */
#include "cortex_m.h"

#define RCC(offset) REGISTER(0x40023800 + (offset))
#define FLASH(offset) REGISTER(0x40023c00 + (offset))
#define GPIOC(offset) REGISTER(0x40020800 + (offset))
#define USART(offset) REGISTER(0x40011400 + (offset))
#define TIM2(offset) REGISTER(0x40000000 + (offset))

enum { AHB1ENR = 0x30, APB1ENR = 0x40, APB2ENR = 0x44 };
enum { MODER = 0x00, PUPDR = 0x0c, AFRL = 0x20 };
enum { SR = 0x00, DR = 0x04, BRR = 0x08, CR1 = 0x0c };
enum { RXNE = 1 << 5, TXE = 1 << 7, RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5, UE = 1 << 13 };
enum { TIM_CR1 = 0x00, TIM_CNT = 0x24 };
enum { KEYR = 0x04, FLASH_SR = 0x0c, CR = 0x10 };
enum {
    ERRORS = 0xf2,
    BSY = 1 << 16,
    PG = 1,
    SER = 2,
    SNB = 1 << 3,
    WORDS = 2 << 8,
    STRT = 1 << 16
};
enum { USART_INTERRUPT = 71 };
#define LOCK UINT32_C(0x80000000)
#define SECTOR_1 0x08004000 /* the first 16 kB of sector 4 serve as a fourth block */

void rg_port_start(void) {
    RCC(AHB1ENR) |= 1 << 2;              /* GPIOC */
    RCC(APB1ENR) |= 1;                   /* TIM2 */
    RCC(APB2ENR) |= 1 << 5;              /* USART6 */
    (void)RCC(APB2ENR);                  /* a clock takes two cycles to arrive */
    GPIOC(AFRL) |= UINT32_C(0x88) << 24; /* PC6 and PC7 to function 8 */
    GPIOC(PUPDR) |= 1 << 14;
    GPIOC(MODER) |= 0xa << 12;
    USART(BRR) = 139; /* 16 MHz / 115200 */
    USART(CR1) = UE | TE | RE | RXNEIE;
    TIM2(TIM_CR1) = 1; /* it counts through all 32 bits from reset */
}

int rg_port_receive(void) {
    if (USART(SR) & RXNE) return (uint8_t)USART(DR);
    sleep_until(USART_INTERRUPT);
    return -1;
}

void rg_port_send(void *context, uint8_t byte) {
    (void)context;
    while (!(USART(SR) & TXE)) continue;
    USART(DR) = byte;
}

uint32_t rg_port_ticks(void *context) {
    (void)context;
    return TIM2(TIM_CNT);
}

static void flash_begin(uint32_t operation) {
    FLASH(KEYR) = 0x45670123;
    FLASH(KEYR) = 0xcdef89ab;
    FLASH(FLASH_SR) = ERRORS;
    FLASH(CR) = WORDS | operation;
}

static void flash_wait(void) {
    __asm__ volatile("dsb" ::: "memory");
    while (FLASH(FLASH_SR) & BSY) continue;
}

static int flash_end(void) {
    flash_wait();
    FLASH(CR) = LOCK;
    return (int)(FLASH(FLASH_SR) & ERRORS);
}

static int flash_write(void *context, uint32_t address, const void *data, uint32_t size) {
    flash_begin(PG);
    for (uint32_t at = 0, word; at < size; at += 4) {
        rg_copy(&word, (const uint8_t *)data + at, 4);
        flash_wait();
        REGISTER((uintptr_t)context + address + at) = word;
    }
    return flash_end();
}

static int flash_erase(void *context, uint32_t address) {
    (void)context;
    flash_begin(SER | SNB * (1 + address / RG_STORAGE_BLOCK));
    FLASH(CR) |= STRT;
    return flash_end();
}

/* QEMU has no flash controller for this chip, so there RAM that no reset clears stands in. */
void rg_port_storage(rg_storage_t *storage) {
    __attribute__((section(".kept"))) static uint8_t stand_in[RG_STORAGE_SIZE];
    FLASH(CR) = LOCK;
    *storage = FLASH(CR) & LOCK ? MAPPED_STORAGE(SECTOR_1, flash_write, flash_erase)
                                : MAPPED_STORAGE(stand_in, ram_write, ram_erase);
}
