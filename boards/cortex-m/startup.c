/* From reset to main, on any Cortex-M. */
#include "cortex_m.h"

extern uint8_t data_start[], data_end[], data_image[], bss_start[], bss_end[], ram_start[],
    kept_size[];
int main(void);
void reset(void);

/* A fault restarts the chip, which the host notices. */
static void fault(void) {
    REGISTER(0xe000ed0c) = 0x05fa0004; /* AIRCR: SYSRESETREQ */
    for (;;) continue;
}

/* The first word that the architecture reserves tells an emulator how much RAM stands in for flash.
 */
typedef struct {
    void *stack;
    void (*handlers[7])(void);
    void *kept;
} vectors_t;

#define VECTORS                                                                                    \
    {ram_start + RG_RAM_SIZE, {reset, fault, fault, fault, fault, fault, fault}, kept_size}

__attribute__((used, section(".vectors"))) static const vectors_t vectors = VECTORS;
/* A copy where the chip looks for them, if the program starts elsewhere. */
__attribute__((used, section(".boot"))) static const vectors_t boot = VECTORS;

/* Apart from reset, which must use no floating-point or vector register before they are on. */
__attribute__((noinline)) static void run(void) {
    rg_copy(data_start, data_image, (size_t)(data_end - data_start));
    rg_fill(bss_start, 0, (size_t)(bss_end - bss_start));
    main();
}

void reset(void) {
    __asm__ volatile("cpsid i");
#ifdef __ARM_FP
    REGISTER(0xe000ed88) |= UINT32_C(15) << 20; /* CPACR: CP10 and CP11 */
#endif
#ifdef __ARM_FEATURE_MVE
    REGISTER(0xe000ed14) |= UINT32_C(1) << 19; /* CCR: the cache for low-overhead loops */
#endif
    __asm__ volatile("dsb\n\tisb" ::: "memory");
    run();
}
