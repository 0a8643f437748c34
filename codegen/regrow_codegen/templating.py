"""The one Jinja2 setup for templates of C."""

import jinja2

from . import ctext


def environment(package: str, **names: object) -> jinja2.Environment:
    """For that package's templates, which all know `names`."""
    made = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters |= {name: getattr(ctext, name) for name in ("comment", "initialiser", "real", "assembly")}
    made.globals |= names
    return made
