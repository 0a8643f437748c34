"""The functions that a model's header declares."""

from dataclasses import dataclass

from .program import Program


@dataclass(frozen=True)
class Function:
    """It exists twice: `<name>_with` takes a state first, and `<name>` uses the model's own."""

    returns: str
    name: str
    parameters: tuple[str, ...]
    comment: str

    @property
    def arguments(self) -> list[str]:
        return [parameter.replace("*", " ").split()[-1] for parameter in self.parameters]


def functions(program: Program, link: bool) -> list[Function]:
    m, task = program.name, program.graph.interface.task
    x, label, storage = f"const {m}_input_t *x", f"{m}_label_t", "const rg_storage_t *storage"
    answers = {"classes": "The label", "value": "The value", "anomaly": "1 if normal and -1 if not,"}
    answer = answers.get(task, "The position of the highest output")
    found = [Function(label, "predict", (x,), f"{answer} for one row of {m.upper()}_FEATURES inputs.")]
    if task == "classes":
        comment = f"Writes {m.upper()}_OUTPUTS probabilities, in the order of the labels."
        found.append(Function("void", "predict_proba", (x, "float *probabilities"), comment))
    if task == "anomaly":
        found.append(Function("float", "score", (x,), "From 0 to 1; the higher, the more unusual the row."))
    found.append(
        Function(
            "const void *",
            "run_layers",
            (x, "unsigned count", "rg_layer_hook_t hook", "void *context"),
            "Runs the first `count` layers, and returns the last one's output. The hook may be NULL.",
        )
    )
    if program.graph.neural:
        found += [
            Function(f"{m}_input_t *", "input", (), "Where to write the input for a run, which may overwrite it."),
            Function("void", "run", (), "Runs the network on that input."),
            Function(
                f"const {m}_output_t *", "output", (), f"Its {m.upper()}_OUTPUT_SIZE outputs, until the next call."
            ),
        ]
    if program.stream:
        pushing = f"Takes the next {m.upper()}_STEP_FEATURES inputs of a sequence, and updates the output."
        if program.graph.interface.hop:
            pushing = (
                f"Takes one sample of {m.upper()}_STEP_FEATURES channels. RG_OK when a window is due, RG_BUSY before,"
                "\n * and RG_INVALID for a sample that is not finite, which is left out."
            )
        if program.answers_from_stream:
            pushing += "\n * Give NULL as the row of another call to mean what has been pushed."
        found += [
            Function("rg_status_t", "push", (x,), pushing),
            Function("void", "restart", (), "Starts a new sequence."),
        ]
    if learner := program.graph.learner:
        status = "rg_status_t"
        adding = "Stores a sample; a full store gives up an old one." + " The label is ignored." * (task == "anomaly")
        found += [
            Function(status, "add_sample", (x, f"{label} label"), adding),
            Function("size_t", "sample_count", (), "The number of samples held."),
            Function(status, "retrain", (), "Learns from the samples. RG_KEPT if the model in service stays."),
            Function(
                status, "retrain_step", ("uint32_t budget",), "Visits about `budget` samples. RG_BUSY until done."
            ),
            Function(status, "save", (storage,), "Stores the samples and the learned model, all or nothing."),
            Function(status, "save_step", (storage,), "One erase or one short write of a save. RG_BUSY until done."),
            Function(status, "load", (storage,), "RG_STALE after a new factory model: the samples are kept."),
            Function(status, "erase", (storage,), "Wipes every stored copy."),
            Function("void", "reset", (), "Back to the factory model, with no samples. A save then wipes the storage."),
        ]
        if learner.shape.spares and learner.shape.label_bytes:
            comment = "Gives the label of that name, claiming a spare one if the name is new."
            found.append(Function(status, "name_label", ("const char *name", f"{label} *label"), comment))
    if link:
        found.append(
            Function(
                "void",
                "link_receive",
                (f"{m}_link_t *link", storage, "uint8_t byte", "rg_send_t send", "void *context"),
                "Takes one byte from the host, and answers through `send`. The storage may be NULL.",
            )
        )
    return found
