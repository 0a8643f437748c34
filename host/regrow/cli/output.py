"""Results go to standard output, and progress to standard error."""

import json
import sys
from collections.abc import Mapping


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def show(result: Mapping[str, object], text: str, as_json: bool) -> None:
    print(json.dumps(result, indent=2) if as_json else text)
