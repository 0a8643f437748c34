"""`python -m regrow` is the `regrow` command."""

from .cli import main

main()
