"""The table of a model's layers and sizes."""

from .program import Program


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def summarise(program: Program) -> Summary:
    source = program.graph.interface.input
    rows = [("layer", "outputs", "flash", "RAM", ""), ("input", f"{source.size:,}", "", "", source.dtype)]
    for step in program.steps:
        lowered = step.lowered
        rows.append(
            (step.site.name, f"{lowered.output.size:,}", f"{lowered.flash:,}", f"{step.ram:,}", lowered.description)
        )
    rows.append(("buffer", "", "", f"{program.buffer_bytes:,}", "shared by the layers"))
    rows.append(("total", "", f"{program.flash:,}", f"{program.ram:,}", "bytes; code and stack come on top"))
    lines = []
    for name, outputs, flash, ram, note in rows:
        first, *more = note.split("\n")
        lines.append(f"{name:<9}{outputs:>7}{flash:>11}{ram:>10}  {first}".rstrip())
        lines += [" " * 39 + line for line in more]
    return Summary("\n".join(lines))
