"""The `regrow` command as a process: how it starts, is interrupted and ends."""

import _thread
import gc
import signal
import sys
import threading


def main() -> None:
    interrupted = _catch_interrupts()
    try:
        from . import cli

        cli.main()
    except (KeyboardInterrupt, Exception):
        if not interrupted.is_set():
            raise
        sys.exit(130)  # whatever error a library made of it
    finally:
        gc.freeze()  # so that exiting does not sweep through every library's objects


def _catch_interrupts() -> threading.Event:
    """`kill` and `timeout` end it as Ctrl-C does: files stay whole, and an emulated board keeps its flash."""
    interrupted = threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def unraisable(lost: "sys.UnraisableHookArgs") -> None:
        """One that lands in an emulator's callback or a finaliser would be dropped, so it is sent again."""
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.02, _thread.interrupt_main, [signal.SIGTERM]).start()
        else:
            sys.__unraisablehook__(lost)

    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a script's background job
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = unraisable
    return interrupted


if __name__ == "__main__":
    main()
