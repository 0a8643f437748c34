/* A block hook for Unicorn that counts the visits to each block, some fifty times quicker than one
 * in Python. probe.py holds the same layout. */
#include <stdint.h>

#define SLOTS (1u << 18)

typedef struct {
    uint64_t end;   /* of the latest block */
    uint64_t taken; /* branches */
    uint64_t used;  /* blocks seen */
    struct {
        uint32_t address, size;
        uint64_t visits;
    } blocks[SLOTS];
    uint32_t slots[2 * SLOTS]; /* a hash table of places in `blocks`, plus one */
} counts_t;

#if defined(_WIN32)
__declspec(dllexport)
#endif
void visit(void *cpu, uint64_t address, uint32_t size, counts_t *c) {
    uint32_t at = (uint32_t)(address / 2) % (2 * SLOTS), place;
    (void)cpu;
    c->taken += address != c->end;
    c->end = address + size;
    while ((place = c->slots[at]) &&
           (c->blocks[place - 1].address != address || c->blocks[place - 1].size != size))
        at = (at + 1) % (2 * SLOTS);
    if (!place) {
        if (c->used == SLOTS) return;
        place = c->slots[at] = (uint32_t)++c->used;
        c->blocks[place - 1].address = (uint32_t)address;
        c->blocks[place - 1].size = size;
    }
    c->blocks[place - 1].visits++;
}
