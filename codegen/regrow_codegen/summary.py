"""The table of a model's layers and sizes."""

from .program import Program


class Summary(str):
    """Text that a prompt or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def summary_rows(program: Program) -> list[tuple[str, ...]]:
    """The heading first. A last cell may have several lines."""
    source = program.graph.interface.input
    rows: list[tuple[str, ...]] = [
        ("layer", "outputs", "flash", "RAM", ""),
        ("input", f"{source.size:,}", "", "", source.dtype),
    ]
    for step in program.steps:
        lowered = step.lowered
        first, *more = lowered.description.split("\n")
        if lowered.macs:
            first += f"; {lowered.macs:,} MACs in {step.site.inputs[0].dtype}"
        sizes = (f"{size:,}" for size in (lowered.output.size, lowered.flash, step.ram))
        rows.append((step.site.name, *sizes, "\n".join([first, *more])))
    if kept := sum(step.ram for step in program.stream):
        rows.append(("push", "", "", f"{kept:,}", "kept from one sample to the next"))
    rows.append(("buffer", "", "", f"{program.buffer_bytes:,}", "shared by the layers"))
    rows.append(("total", "", f"{program.flash:,}", f"{program.ram:,}", "bytes; code and stack come on top"))
    return rows


def summarise(program: Program) -> Summary:
    rows = summary_rows(program)
    lines, width = [], max(9, *(len(row[0]) + 1 for row in rows))
    for name, outputs, flash, ram, note in rows:
        first, *more = note.split("\n")
        lines.append(f"{name:<{width}}{outputs:>7}{flash:>11}{ram:>10}  {first}".rstrip())
        lines += [" " * (width + 30) + line for line in more]
    if loss := program.graph.loss:
        lines.append(loss.describe())
    return Summary("\n".join(lines))
