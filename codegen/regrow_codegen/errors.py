"""The one exception that Regrow raises for a refusal."""

from collections.abc import Collection


class RegrowError(Exception):
    """A request that Regrow cannot carry out. The message names the cause and the way out."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise RegrowError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
