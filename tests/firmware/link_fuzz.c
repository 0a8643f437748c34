/* Feeds the link noise, and sound frames with random requests in them. */
#define RG_CLOCK read_clock
#define RG_CLOCK_HZ 1
#include "harness.h"

static medium_t medium;
static model_state_t state;
static model_link_t link;
static rg_storage_t storage;
static long replies;

uint32_t read_clock(void *context) {
    (void)context;
    return (uint32_t)replies;
}

static void count_reply(void *context, uint8_t byte) {
    (void)context;
    replies += byte == RG_FRAME_END;
}

static void feed(void *context, uint8_t byte) {
    model_link_receive_with(&state, &link, &storage, byte, count_reply, context);
}

static void request(uint8_t command, uint32_t argument, const void *data, size_t size) {
    static uint8_t sequence;
    const uint8_t head[4] = {1, sequence += below(20) != 0, command,
                             below(8) ? RG_REQUEST : (uint8_t)below(4)};
    rg_writer_t out = {feed, NULL, 0};
    rg_frame_open(&out);
    rg_frame_put(&out, head, sizeof head);
    rg_frame_put_word(&out, argument);
    rg_frame_put(&out, data, size);
    rg_frame_close(&out);
}

/* Pushes the live bank back with a few bytes changed, under its right checksum. */
static bool push_mutant(void) {
    static rg_bank_t bank;
    const uint8_t live = state.learner.live;
    bank = *rg_live_bank(&state.learner);
    for (uint32_t i = below(3) + 1; i; i--)
        ((uint8_t *)&bank)[below(below(2) ? sizeof bank : 4)] = (uint8_t)below(256);
    for (uint32_t at = 0; at < sizeof bank; at += 32)
        request(RG_WRITE_BANK, at, (uint8_t *)&bank + at, RG_MIN(32, sizeof bank - at));
    request(RG_USE_BANK, rg_crc(0, &bank, sizeof bank), NULL, 0);
    return state.learner.live != live;
}

int main(void) {
    uint8_t data[sizeof link.buffer + 20];
    long pushed = 0;
    storage = power_up(&medium, -1);
    for (long i = 0; i < 300000; i++)
        feed(NULL, (uint8_t)(below(4) ? below(256) : below(2) ? RG_FRAME_END : RG_FRAME_ESCAPE));
    CHECK(!replies);
    for (int round = 0; round < 30000; round++) {
        const size_t size = below(sizeof data);
        const uint32_t sparse = below(2);
        for (size_t i = 0; i < size; i++)
            data[i] = (uint8_t)(sparse && below(4) ? 0 : below(sparse ? 3 : 256));
        const uint8_t command = (uint8_t)(below(2)   ? below(14)
                                          : below(2) ? RG_ADD
                                                     : RG_ADD + below(8));
        if (command != RG_RESET || !below(20))
            request(command, below(2) ? below(300) : 0 - below(300), data, size);
        model_link_report(&link, link.row, count_reply, NULL);
        if (round % 10 || state.learner.activity) continue;
        teach(&state, 2);
        if (state.learner.live) pushed += push_mutant();
    }
    CHECK(replies > 30000 && pushed > 20);
    return 0;
}
