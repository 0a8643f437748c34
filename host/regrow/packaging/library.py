"""A model as a library for Arduino or PlatformIO, with example sketches."""

import json
from importlib.metadata import version

from regrow_codegen.ctext import constants
from regrow_codegen.link import Link
from regrow_codegen.program import Program

from .. import toolchain
from .plain import model_sources
from .rendering import render

LINK = Link(payload=40)  # a whole frame fits the 64 bytes in which most cores gather their input
BUTTON_PINS = (4, 5, 12)  # free on an Uno, a Pico, an ESP32 and a Nucleo alike
CLOCK = "#ifdef ARDUINO\n#define RG_CLOCK {}_ticks\n#define RG_CLOCK_HZ 1000000UL\n#endif\n"


def library_files(program: Program, link: bool, for_platformio: bool) -> dict[str, str]:
    name, learns = program.name, program.graph.learner is not None
    sources = model_sources(program, LINK if link else None)
    if link:
        title, _, rest = sources[f"{name}.c"].partition("\n")
        sources[f"{name}.c"] = f"{title}\n{CLOCK.format(name)}{rest}"
    glue = ["rg_arduino_storage.h", "rg_arduino_flash.h", "rg_eeprom.h"] * learns + ["rg_arduino_outbox.h"] * link
    sources |= toolchain.shipped("regrow_firmware", *(f"arduino/{header}" for header in glue))
    sources |= {f"{name}_arduino.{kind}": render(f"arduino.{kind}", program, link=link) for kind in ("h", "cpp")}
    files = {f"src/{file}": text for file, text in sources.items()}

    for sketch in ("Predict", *["LearnFromButton"] * learns, *["Monitor"] * link):
        text = render(f"{sketch}.ino", program, taught=_taught(program), pins=BUTTON_PINS)
        files[f"examples/{sketch}/{sketch}.ino"] = text
        if learns and sketch != "Predict":  # an ESP32's core takes it from beside the sketch
            (files[f"examples/{sketch}/partitions.csv"],) = toolchain.shipped(
                "regrow_boards", "esp32/partitions.csv"
            ).values()

    sentence = f"A model made by Regrow{', which learns on the board' * learns}."
    if not for_platformio:
        return files | {
            "library.properties": render("library.properties", program, version=version("regrow"), sentence=sentence)
        }
    manifest = {"description": sentence, "name": name, "version": version("regrow")}
    everywhere = {"frameworks": "*", "platforms": "*", "headers": [f"{name}.h", f"{name}_arduino.h"]}
    return files | {"library.json": json.dumps(manifest | everywhere, indent=2) + "\n"}


def _taught(program: Program) -> list[str]:
    """What the example's buttons teach, in C."""
    interface = program.graph.interface
    if interface.task != "classes":
        return ["0.0f", "1.0f"] if interface.task == "value" else ["1"]
    if interface.integer_labels:
        return [str(int(label)) for label in interface.labels[: len(BUTTON_PINS)]]
    return list(constants(f"{program.name}_label", interface.labels)[: len(BUTTON_PINS)])
