/* The stock application: restore what was learned, then serve the serial link. */
#include "model.h"
#include "rg_port.h"

static model_link_t link;

int main(void) {
    rg_storage_t storage;
    rg_port_start();
    rg_port_storage(&storage);
#if MODEL_LEARNS
    link.loaded = (uint8_t)model_load(&storage);
#endif
    for (;;) {
        const int byte = rg_port_receive();
        if (byte >= 0) model_link_receive(&link, &storage, (uint8_t)byte, rg_port_send, NULL);
    }
}
