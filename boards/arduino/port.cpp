/* The port of every board that has an Arduino core: Serial, micros() and rg_arduino_storage(). */
#include "rg_arduino_outbox.h"
#include "rg_arduino_storage.h"
#include "rg_port.h"

static rg_outbox outbox(Serial);

void rg_port_start(void) {
    Serial.begin(115200);
}

int rg_port_receive(void) {
    outbox.flush();
    return Serial.available() ? Serial.read() : -1;
}

void rg_port_send(void *, uint8_t byte) {
    rg_outbox::send(&outbox, byte);
}

uint32_t rg_port_ticks(void *) {
    return micros();
}

void rg_port_storage(rg_storage_t *storage) {
    if (const rg_storage_t *found = rg_arduino_storage()) *storage = *found;
}

void setup() {
    rg_app_start();
}

void loop() {
    rg_app_poll();
}
