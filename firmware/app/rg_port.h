/* All that the stock application needs from a board. */
#ifndef RG_PORT_H
#define RG_PORT_H

#include "regrow.h"

#ifdef __cplusplus
extern "C" {
#endif

void rg_port_start(void);

/* The next byte from the host, or -1 if none has come. Bytes being sent go out before it waits. */
int rg_port_receive(void);

/* An rg_send_t. */
void rg_port_send(void *context, uint8_t byte);

/* A count that rises at the clock_hz of board.toml, and wraps at 32 bits. A board without a
 * clock_hz leaves it out. */
uint32_t rg_port_ticks(void *context);

/* The area that board.toml describes, whose numbers arrive as RG_STORAGE_SIZE, RG_STORAGE_BLOCK
 * and RG_STORAGE_WRITE. */
void rg_port_storage(rg_storage_t *storage);

/* The application, for a framework that has its own main: start it once, and poll it for ever. */
void rg_app_start(void);
void rg_app_poll(void);

#ifdef __cplusplus
}
#endif

#endif
