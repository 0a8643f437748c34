/* The port of 16 MHz ATmega boards: USART0 at 115200 baud, Timer1, and the EEPROM. */
#include <avr/interrupt.h>

#include "rg_eeprom.h"
#include "rg_port.h"

void rg_port_start(void) {
    UCSR0A = _BV(U2X0);
    UBRR0 = 16; /* 16 MHz / 8 / (16 + 1) */
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    TCCR1B = _BV(CS10);
    TIMSK1 = _BV(TOIE1);
    sei();
}

static volatile uint16_t overflows;

ISR(TIMER1_OVF_vect) {
    overflows++;
}

uint32_t rg_port_ticks(void *context) {
    (void)context;
    cli();
    const uint16_t low = TCNT1;
    /* An overflow that is still waiting counts, unless it came after the reading. */
    const uint16_t high = overflows + (TIFR1 & _BV(TOV1) && low < 0x8000);
    sei();
    return (uint32_t)high << 16 | low;
}

/* Polling loses nothing, because the host sends no request before it has the last reply. */
int rg_port_receive(void) {
    return UCSR0A & _BV(RXC0) ? UDR0 : -1;
}

void rg_port_send(void *context, uint8_t byte) {
    (void)context;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

void rg_port_storage(rg_storage_t *storage) {
    *storage = (rg_storage_t)RG_EEPROM;
}
