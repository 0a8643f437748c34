"""Pull and push: what a running model learned, as an estimator or a model, and new trees for it."""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regrow_codegen.errors import RegrowError
from regrow_codegen.layers.forest import Forest
from regrow_codegen.layers.learner import Learner
from regrow_codegen.layers.tuner import Tuner
from regrow_codegen.learning.bank import read_bank, write_bank
from regrow_codegen.serialise import fingerprint

from .model import Model
from .model_file import Pulled
from .protocol import Command
from .record import Record
from .source import Source

if TYPE_CHECKING:
    from .session import Session


def read_samples(session: "Session") -> tuple[np.ndarray, np.ndarray]:
    """The rows, with their classes or values."""
    shape = session.shape
    record = np.dtype([("target", "<f4" if shape.task == "value" else "<u4"), ("row", shape.input, (shape.features,))])
    samples = np.frombuffer(session.channel.read_all(Command.READ_SAMPLES, record.itemsize), record)
    return samples["row"].copy(), samples["target"].copy()


def read_estimator(session: "Session") -> Any:
    bank = session.channel.read_all(Command.READ_BANK) if session.description.shape else b""
    estimator = _estimator(session, bank, read_samples(session)) if bank else flashed(session).source.estimator
    if estimator is None:
        raise RegrowError(
            "This network came from a file, so no scikit-learn estimator holds it. Use weights() or pull()."
        )
    return estimator


def read_weights(session: "Session") -> list[dict[str, np.ndarray]]:
    from .weight_export import named_weights

    if not session.shape.weights:
        raise RegrowError("This model learns trees, not weights. Use to_sklearn().")
    return named_weights(_tuner(flashed(session)), session.channel.read_all(Command.READ_BANK))


def pull(session: "Session") -> Model:
    from .importers.estimators import import_estimator

    samples = read_samples(session)
    bank = session.channel.read_all(Command.READ_BANK)
    if session.shape.weights:
        from .weight_export import fixed_graph

        model = flashed(session)
        graph = fixed_graph(model.graph, bank, session.labels)
        source = Source(_estimator(session, bank, samples)) if bank else model.source
    elif bank:
        source = Source(_estimator(session, bank, samples))
        graph = import_estimator(source.estimator, session.interface.input.dtype, "auto")
        graph = replace(graph, interface=replace(session.interface, labels=graph.interface.labels))
    else:
        source, graph = flashed(session).source, flashed(session).graph
        graph = replace(graph, layers=(*graph.layers[:-1], _forest(flashed(session))))
    labels = session.labels if session.shape.task == "classes" else ()
    signature, spares = session.description.signature, session.state().spares
    factory = session.model
    pulled = Pulled(
        signature, np.frombuffer(bank, np.uint8), spares, *samples, labels, factory.graph if factory else None
    )
    return Model(graph, source, pulled, Record(board=factory.record.board) if factory and factory.record else None)


def push(session: "Session", model: Model) -> None:
    pulled = model.pulled
    same_firmware = pulled is not None and pulled.signature == session.description.signature and len(pulled.bank) > 0
    if (
        pulled
        and same_firmware
        and session.state().spares[: len(pulled.spares)] == pulled.spares[: len(session.state().spares)]
    ):
        if pulled.spares:
            session.classes_for(pulled.spares)
        bank = pulled.bank.tobytes()
    else:
        bank = _bank_for(session, model)
    for at in range(0, len(bank), session.channel.payload):
        session.channel.ask(Command.WRITE_BANK, at, bank[at : at + session.channel.payload])
    session.channel.ask(Command.USE_BANK, zlib.crc32(bank))


def _bank_for(session: "Session", model: Model) -> bytes:
    shape, mine, theirs = session.shape, session.interface, model.graph.interface
    for what, ours, new in (
        ("features", mine.features, theirs.features),
        ("channels", mine.channels, theirs.channels),
        ("categories", mine.categories, theirs.categories),
        ("input type", mine.input.dtype, theirs.input.dtype),
        ("task", mine.task, theirs.task),
    ):
        if ours != new:
            raise RegrowError(
                f"The model differs from the device's in its {what}, so it cannot be pushed. Flash it instead."
            )
    if fingerprint(model.graph.layers[:-1]) != (session.description.front or fingerprint(())):
        raise RegrowError("The model differs from the device's in the layers before its last. Flash it instead.")
    if shape.weights:
        from .weight_export import bank_of

        return bank_of(_tuner(model), _tuner(flashed(session)), theirs.labels == mine.labels)
    forest = _forest(model)
    trees = forest.trees
    if shape.task == "anomaly":
        return write_bank(shape, trees, 1 / forest.gain, forest.cut)
    if shape.task == "value":
        values = forest.gain * (trees.values * trees.count + forest.base[0])
    else:
        values = np.zeros((len(trees.values), shape.classes))
        values[:, session.classes_for(theirs.labels)] = trees.values
    return write_bank(shape, replace(trees, values=values))


def _forest(model: Model) -> Forest:
    last = model.graph.layers[-1]
    forest = last.factory if isinstance(last, Learner) else last
    if not isinstance(forest, Forest) or forest.link in ("softmax", "exp"):
        raise RegrowError("Only a tree or a forest can be pushed in place of trees. Flash this model instead.")
    return forest


def _tuner(model: Model) -> Tuner:
    if not isinstance(last := model.graph.layers[-1], Tuner):
        raise RegrowError(
            "Only a network that learns the same layers can be pushed in place of one. Flash this model instead."
        )
    return last


def flashed(session: "Session") -> Model:
    if session.model is None:
        raise RegrowError(
            "This needs the factory's model, which the board does not send. Use regrow.connect(port, model)."
        )
    return session.model


def _estimator(session: "Session", data: bytes, samples: tuple[np.ndarray, np.ndarray]) -> Any:
    """None for a network that no estimator can hold."""
    from .estimator_export import export_estimator
    from .importers.estimators import final_estimator, with_final_estimator
    from .weight_export import export_mlp

    shape, model, interface = session.shape, session.model, session.interface
    if shape.weights:
        return export_mlp(flashed(session), data, session.labels)
    bank = read_bank(shape, data)
    factory = _forest(flashed(session)) if bank.factory_weight else None
    template = None
    if model is not None and isinstance(learner := model.graph.layers[-1], Learner) and not learner.blend:
        template = final_estimator(model.source.estimator)
    if not session.description.front:
        return export_estimator(bank, shape, interface, session.labels, factory, template, *samples)
    trees = export_estimator(bank, shape, replace(interface, named=False), session.labels, factory, template, *samples)
    return with_final_estimator(flashed(session).source.estimator, trees)
