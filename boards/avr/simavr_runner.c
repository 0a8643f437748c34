/* Runs an ATmega in simavr on a PC, with its UART on a socket and its EEPROM kept in a file.
 * Arguments: the chip, the file (flash, then EEPROM), the flash's size, a listening socket. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <simavr/avr_eeprom.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>

typedef struct {
    int host, ready;
    uint8_t sent[4096];
    size_t sent_size;
} line_t;

static void on_byte(avr_irq_t *irq, uint32_t byte, void *context) {
    line_t *line = context;
    (void)irq;
    if (line->sent_size < sizeof line->sent) line->sent[line->sent_size++] = (uint8_t)byte;
}

static void on_flow(avr_irq_t *irq, uint32_t value, void *context) {
    ((line_t *)context)->ready = irq->irq == UART_IRQ_OUT_XON || !value;
}

int main(int count, char **arguments) {
    if (count != 5) return 2;
    avr_t *avr = avr_make_mcu_by_name(arguments[1]);
    const int file = open(arguments[2], O_RDWR), flash = atoi(arguments[3]),
              listener = atoi(arguments[4]);
    if (!avr || file < 0 || avr_init(avr)) return 2;
    uint8_t *memory =
        mmap(NULL, flash + avr->e2end + 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) return 2;
    avr_eeprom_desc_t eeprom = {memory + flash, 0, avr->e2end + 1};
    avr->frequency = 16000000;
    avr_loadcode(avr, memory, flash, 0);
    avr->codeend = avr->flashend;
    avr_ioctl(avr, AVR_IOCTL_EEPROM_SET, &eeprom);

    line_t line = {-1, 0, {0}, 0};
    uint32_t flags = 0;
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_byte, &line);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XON, on_flow, &line);
    avr_irq_register_notify(uart + UART_IRQ_OUT_XOFF, on_flow, &line);

    for (;;) {
        for (int i = 0; i < 5000; i++) {
            if (avr_run(avr) >= cpu_Done) return 1;
        }
        /* The file is brought up to date before the host can hear that a save is done. */
        avr_ioctl(avr, AVR_IOCTL_EEPROM_GET, &eeprom);
        if (line.sent_size) send(line.host, line.sent, line.sent_size, MSG_NOSIGNAL);
        line.sent_size = 0;

        struct pollfd events[2] = {{0, POLLIN, 0},
                                   {line.host < 0 ? listener : line.host, POLLIN, 0}};
        poll(events, 2, 0);
        if (events[0].revents) return 0;
        if (!events[1].revents) continue;
        if (line.host < 0) {
            const int on = 1;
            line.host = accept(listener, NULL, NULL);
            setsockopt(line.host, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        } else if (line.ready) {
            uint8_t bytes[4];
            const ssize_t size = recv(line.host, bytes, sizeof bytes, 0);
            for (ssize_t i = 0; i < size; i++) avr_raise_irq(uart + UART_IRQ_INPUT, bytes[i]);
            if (size <= 0) {
                close(line.host);
                line.host = -1;
            }
        }
    }
}
