/* What the C tests share: checks, made-up samples, and a storage area that can lose power. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.c"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("%s:%d: %s\n", __FILE__, __LINE__, #condition);                                 \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static inline uint32_t below(uint32_t limit) {
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(seed >> 33) % limit;
}

/* A row that shows its class, which is returned. */
static inline int make_row(model_input_t *x) {
    const int label = below(12) ? (int)below(2) : 2;
    for (int i = 0; i < MODEL_FEATURES; i++)
        x[i] = (model_input_t)(below(3000) / 100.0 + (i % 3 == label) * 25);
    return label;
}

static inline void teach(model_state_t *state, int count) {
    model_input_t x[MODEL_FEATURES];
    while (count--) {
        const int label = make_row(x);
        CHECK(model_add_sample_with(state, x, (model_label_t)label) == RG_OK);
    }
}

static inline bool same_sample(const model_state_t *a, size_t rank_a, const model_state_t *b,
                               size_t rank_b) {
    const rg_learner_t *p = &a->learner, *q = &b->learner;
    bool same = p->target[p->order[rank_a]] == q->target[q->order[rank_b]];
    for (size_t i = 0; i < RG_FEATURES; i++)
        same &= p->code[i][p->order[rank_a]] == q->code[i][q->order[rank_b]];
    return same;
}

static inline bool same_model(const model_state_t *a, const model_state_t *b) {
    const rg_bank_t *p = rg_live_bank(&a->learner), *q = rg_live_bank(&b->learner);
    return p && q ? !memcmp(p, q, sizeof *p) : p == q;
}

static inline bool same_state(const model_state_t *a, const model_state_t *b) {
    bool same = a->learner.count == b->learner.count && same_model(a, b);
    for (size_t rank = 0; same && rank < a->learner.count; rank++)
        same = same_sample(a, rank, b, rank);
    return same;
}

#ifndef SIZE
#define SIZE 65536
#define BLOCK 1024
#define WRITE 4
#endif

/* NOR flash that may be programmed once between erases, or an EEPROM where BLOCK is 1. */
typedef struct {
    uint8_t byte[SIZE];
    uint32_t wear[SIZE / BLOCK];
    long power; /* bytes that may still change before the power fails; negative for no end */
    long changes, operations;
    bool dead;
} medium_t;

/* The byte on which the power fails is torn: only some of its bits arrive. */
static inline void change(medium_t *medium, uint32_t address, uint8_t value) {
    if (medium->dead) return;
    medium->dead = !medium->power--;
    medium->byte[address] ^= (medium->byte[address] ^ value) & (medium->dead ? below(256) : 0xff);
    medium->changes++;
}

static inline int medium_read(void *context, uint32_t address, void *data, uint32_t size) {
    const medium_t *medium = context;
    CHECK(address + size <= SIZE);
    memcpy(data, medium->byte + address, size);
    return medium->dead;
}

static inline int medium_write(void *context, uint32_t address, const void *data, uint32_t size) {
    medium_t *medium = context;
    CHECK(address + size <= SIZE && size <= 32 && address % WRITE == 0 && size % WRITE == 0);
    for (uint32_t i = 0; i < size; i++) {
        CHECK(BLOCK == 1 || medium->byte[address + i] == 0xff);
        medium->wear[(address + i) / BLOCK] += BLOCK == 1;
        change(medium, address + i, ((const uint8_t *)data)[i]);
    }
    medium->operations++;
    return medium->dead;
}

/* An erase runs from either end, since a real one works on all of its cells at once. */
static inline int medium_erase(void *context, uint32_t address) {
    medium_t *medium = context;
    const bool backwards = below(2);
    CHECK(address % BLOCK == 0 && address < SIZE);
    for (uint32_t i = 0; i < BLOCK; i++)
        change(medium, address + (backwards ? BLOCK - 1 - i : i), 0xff);
    medium->wear[address / BLOCK]++;
    medium->operations++;
    return medium->dead;
}

static inline rg_storage_t power_up(medium_t *medium, long power) {
    const rg_storage_t storage = {
        medium, medium_read, medium_write, BLOCK > 1 ? medium_erase : NULL, SIZE, BLOCK, WRITE};
    medium->power = power;
    medium->changes = medium->dead = 0;
    return storage;
}

static inline rg_status_t boot(model_state_t *state, medium_t *medium) {
    const rg_storage_t storage = power_up(medium, -1);
    memset(state, 0, sizeof *state);
    return model_load_with(state, &storage);
}

static inline rg_status_t save(model_state_t *state, medium_t *medium, long power) {
    const rg_storage_t storage = power_up(medium, power);
    return model_save_with(state, &storage);
}
