/* All that the stock application needs from a board. The board's port file also starts main. */
#ifndef RG_PORT_H
#define RG_PORT_H

#include "regrow.h"

void rg_port_start(void);

/* The next byte from the host, or -1 if none has come. Bytes being sent go out before it waits. */
int rg_port_receive(void);

/* An rg_send_t. */
void rg_port_send(void *context, uint8_t byte);

/* The area that board.toml describes, whose numbers arrive as RG_STORAGE_SIZE, RG_STORAGE_BLOCK
 * and RG_STORAGE_WRITE. */
void rg_port_storage(rg_storage_t *storage);

#endif
