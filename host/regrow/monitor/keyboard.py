"""Single key presses from standard input, without waiting."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Gives a function that returns the keys pressed since its last call. Piped input counts as keys."""
    if sys.platform == "win32":
        import msvcrt

        yield lambda: "".join(iter(lambda: msvcrt.getwch() if msvcrt.kbhit() else "", ""))
    else:
        import re
        import select
        import termios
        import tty

        def pressed() -> str:
            with contextlib.suppress(OSError):
                if select.select([0], [], [], 0)[0]:
                    # An arrow or a function key is several characters, none of which was meant.
                    return re.sub(r"\x1b[\[O][\d;]*.", "", os.read(0, 1024).decode(errors="ignore"))
            return ""

        if not os.isatty(0):
            yield pressed
        elif os.tcgetpgrp(0) != os.getpgrp():  # in the background, where touching the terminal stops a process
            yield str
        else:
            settings = termios.tcgetattr(0)
            try:
                tty.setcbreak(0)
                yield pressed
            finally:
                termios.tcsetattr(0, termios.TCSADRAIN, settings)
