/* The stock application: restore what was learned, then serve the serial link. */
#include "model.h"
#include "rg_port.h"

static model_link_t link;
static rg_storage_t storage;

void rg_app_start(void) {
    rg_port_start();
#if MODEL_LEARNS
    rg_port_storage(&storage);
    link.loaded = (uint8_t)model_load(&storage);
#endif
}

void rg_app_poll(void) {
    for (int byte; (byte = rg_port_receive()) >= 0;)
        model_link_receive(&link, &storage, (uint8_t)byte, rg_port_send, NULL);
}

#ifndef ARDUINO
int main(void) {
    rg_app_start();
    for (;;) rg_app_poll();
}
#endif
