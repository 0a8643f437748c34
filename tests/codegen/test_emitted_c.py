"""The emitted folder as an embedded engineer meets it."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import regrow
from regrow import Hidden, Learning, Leaves
from support import LAYOUTS, ROOT, SANITIZE, STRICT, classes_data, run, tool

X, y = classes_data(200, 4)
WORDS = np.array(["idle", "walk", "run"])
DATA = {"factory_data": (X, y), "capacity": 20, "max_depth": 3}
WHOLE = (X * 9).round()


def forest(trees=4):
    return ensemble.RandomForestClassifier(trees, max_depth=3, random_state=0)


# Between them they use every template and every runtime header.
FIXED = {
    "tree": lambda: DecisionTreeClassifier(max_depth=3).fit(X, WORDS[y]),
    "stump": lambda: DecisionTreeRegressor().fit(X[:1], y[:1]),
    "pair": lambda: forest().fit(np.abs(X), y % 2 * 5),
    "packed": lambda: forest(20).fit(X, y, sample_weight=np.abs(X[:, 0])),
    "many": lambda: forest().fit(X, np.arange(200) % 20),
    "mean": lambda: ensemble.RandomForestRegressor(12, max_depth=3).fit(X, y),
    "poisson": lambda: ensemble.HistGradientBoostingRegressor(max_iter=1, loss="poisson").fit(X, y),
    "boosted": lambda: ensemble.GradientBoostingClassifier(n_estimators=3).fit(X, y),
    "logit": lambda: ensemble.GradientBoostingClassifier(n_estimators=3).fit(X, y % 2),
    "anomaly": lambda: ensemble.IsolationForest(n_estimators=3, max_samples=8).fit(X),
}
OTHERS = {
    "linear": lambda: regrow.convert(make_pipeline(SimpleImputer(), PCA(2), LogisticRegression()).fit(X, y)),
    "ridge": lambda: regrow.convert(Ridge().fit(X, y), input_type="int8"),
    "bytes": lambda: regrow.convert(forest().fit(X * 200, y), "branches", "uint8"),
    "blend": lambda: regrow.convert(
        forest().fit(X, WORDS[y]), learning=Learning(**DATA | {"factory_data": (X, WORDS[y])}, spare_labels=2)
    ),
    "tiny": lambda: regrow.convert(
        forest().fit(X, y), "compact", learning=Learning(**DATA, trees=1, sample_type="uint8", spare_labels=1)
    ),
    "coarse": lambda: regrow.convert(
        forest().fit(WHOLE, y),
        "branches",
        "int16",
        learning=Learning(**DATA | {"factory_data": (WHOLE, y)}, sample_type="int8"),
    ),
    "residual": lambda: regrow.convert(FIXED["mean"](), learning=Learning(**DATA, sample_type="int16")),
    "isolating": lambda: regrow.convert(FIXED["anomaly"](), learning=Learning(**DATA)),
    "gini": lambda: regrow.convert(
        DecisionTreeClassifier(max_depth=3, min_impurity_decrease=0.01).fit(X, y),
        learning=Learning(20, strategy="replace"),
    ),
    "entropy": lambda: regrow.convert(
        forest().set_params(criterion="entropy").fit(X, y), input_type="uint8", learning=Learning(strategy="replace")
    ),
    "squares": lambda: regrow.convert(
        ensemble.ExtraTreesRegressor(2, max_depth=3).fit(X, y), learning=Learning(20, strategy="replace")
    ),
}


def mlp(kind=MLPClassifier, **settings):
    return kind(hidden_layer_sizes=(5, 4), max_iter=2, random_state=0, **settings)


def keras(name, **settings):
    pytest.importorskip("tflite")
    return regrow.convert(ROOT / "tests" / "host" / "networks" / "keras" / f"{name}.tflite", **settings)


NETWORKS = {
    "image": lambda: keras("image"),
    "image_int8": lambda: keras("image_int8"),
    "lstm": lambda: keras("lstm"),
    "gru": lambda: keras("gru", learning=Learning(4, strategy="replace", layers="all", optimiser="adam")),
    "tuned": lambda: regrow.convert(
        mlp(activation="tanh").fit(X, y), learning=Learning(20, (X, y), spare_labels=1, layers=[1])
    ),
    "headed": lambda: regrow.convert(
        mlp(MLPRegressor).fit(WHOLE, y), "auto", "int16", "int8", WHOLE, Learning(20, (WHOLE, y))
    ),
    "hybrid": lambda: regrow.convert(
        make_pipeline(Hidden(mlp()), Leaves(forest()), mlp()).fit(X, y % 2), precision="int8", calibration=X
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("emitted")
    for name, make in FIXED.items():
        for layout in LAYOUTS:
            regrow.convert(make(), layout).emit(path, f"{name}_{layout}")
    for name, make in (OTHERS | NETWORKS).items():
        make().emit(path, name, link=name != "gini")
    return path


ARM = ("-mthumb", "-ffreestanding")


@pytest.mark.parametrize(
    "command",
    [
        ("gcc", "-std=c99", "-O2"),
        ("gcc", "-std=c99", "-O0"),
        ("g++", "-std=c++11", "-xc++", "-O1"),
        ("clang", "-std=c99", "-O2"),
        ("clang++", "-std=c++11", "-xc++", "-O0"),
        ("clang", "-std=c99", "-Os", "--target=thumbv6m-none-eabi", *ARM),
        ("avr-gcc", "-std=c99", "-Os", "-mmcu=atmega2560"),
        ("avr-g++", "-std=c++11", "-xc++", "-Os", "-mmcu=atmega2560"),
        ("arm-none-eabi-gcc", "-std=c99", "-O2", "-mcpu=cortex-m0", "-fno-omit-frame-pointer", *ARM),
        ("arm-none-eabi-gcc", "-std=c99", "-Og", "-mcpu=cortex-m0", *ARM),
        ("arm-none-eabi-gcc", "-std=c99", "-Os", "-mcpu=cortex-m4", *ARM),
    ],
    ids=" ".join,
)
def test_it_compiles_without_a_warning(folder, command, tmp_path):
    run(tool(command[0]), *command[1:], *STRICT, "-c", *sorted(folder.glob("*.c")), cwd=tmp_path)


def test_any_number_of_models_link_into_one_program_with_headers_used_twice(folder, tmp_path):
    includes = "".join(f'#include "{path.stem}.h"\n' for path in sorted(folder.glob("*.c")))
    row = ", ".join(map(str, X[0]))
    (tmp_path / "other.cpp").write_text(includes + 'extern "C" int other(const float *x) { return gini_predict(x); }\n')
    (tmp_path / "main.c").write_text(
        includes + f"#include <stdio.h>\nint other(const float *x);\nint main(void) {{ const float x[] = {{{row}}};\n"
        'return printf("%d %d %d", (int)other(x), (int)tiny_predict(x), (int)pair_branches_predict(x)) < 0; }\n'
    )
    run(tool("g++"), f"-I{folder}", "-c", "other.cpp", cwd=tmp_path)
    run(tool("gcc"), f"-I{folder}", "main.c", "other.o", *folder.glob("*.c"), "-o", "program", cwd=tmp_path)
    expected = [
        make.predict(X[:1])[0] for make in (OTHERS["gini"]().source.estimator, forest().fit(X, y), FIXED["pair"]())
    ]
    assert run(tmp_path / "program").split() == list(map(str, expected))


@pytest.mark.parametrize("name", ["bytes", "coarse", "ridge", "entropy", "gini", "packed_padded"])
def test_no_allocator_and_no_float_library_is_needed(folder, name, tmp_path):
    run(tool("arm-none-eabi-gcc"), "-mcpu=cortex-m0", *ARM, "-O2", "-c", folder / f"{name}.c", cwd=tmp_path)
    needed = run(tool("arm-none-eabi-nm"), "-u", tmp_path / f"{name}.o").split()[1::2]
    assert not [
        symbol
        for symbol in needed
        if not symbol.startswith(("mem", "__aeabi_l", "__aeabi_ui", "__aeabi_ul", "__aeabi_idiv", "__gnu_thumb1"))
    ]


def test_constant_tables_hold_no_pointers_and_only_the_state_is_writable(folder, tmp_path):
    run(tool("gcc"), "-O2", "-fPIC", "-c", folder / "blend.c", cwd=tmp_path)
    symbols = [line.split()[-2:] for line in run(tool("nm"), tmp_path / "blend.o").splitlines()]
    assert [name for kind, name in symbols if kind in "bBdD"] == ["blend_state"]


HOSTILE = [
    'say "hi"',
    "*/ int x; /*",
    "while",
    "걷기",
    "a\\",
    "??/",
    "line\nbreak",
    "A B",
    "a_b",
    "\u202eevil",
    "{{ 7 * 7 }}",
    "",
]


def test_hostile_names_give_valid_c_and_come_back_unchanged(tmp_path):
    frame = pd.DataFrame(np.eye(len(HOSTILE), dtype=np.float32), columns=HOSTILE)
    model = regrow.convert(DecisionTreeClassifier().fit(frame, HOSTILE), "branches")
    model.save(tmp_path / "m.regrow")
    model = regrow.load(tmp_path / "m.regrow")
    assert model.compile().predict(frame).tolist() == HOSTILE
    assert list(model.graph.interface.features) == HOSTILE
    model.emit(tmp_path, "m")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\nint main(void) { for (int i = 0; i < M_FEATURES; i++) {\n'
        "float x[M_FEATURES] = {0}; char name[32]; x[i] = 1;\n"
        'm_label_name(m_predict(x), name, sizeof name); printf("%s|", name); }\n'
        "return (int)M_LABEL_WHILE == (int)M_FEATURE_WHILE; }\n"
    )
    run(tool("gcc"), "-std=c99", *STRICT, *SANITIZE, "main.c", "m.c", "-o", "program", cwd=tmp_path)
    assert run(tmp_path / "program").split("|")[:-1] == HOSTILE


def test_layers_can_be_listed_watched_and_run_in_part(tmp_path):
    pipeline = make_pipeline(PCA(2), forest()).fit(X, y)
    regrow.convert(pipeline).emit(tmp_path, "m")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\n'
        "static void show(void *context, unsigned layer, const void *output) { rg_layer_info_t info; (void)context;\n"
        'm_layer_info(layer, &info); printf("%s %d %f\\n", info.name, (int)info.outputs, *(const float *)output); }\n'
        f"int main(void) {{ const float x[] = {{{', '.join(map(str, X[0]))}}};\n"
        "m_run_layers(x, 1, show, NULL); m_run_layers(x, M_LAYERS, show, NULL); return 0; }\n"
    )
    run(tool("gcc"), *STRICT, *SANITIZE, "main.c", "m.c", "-o", "program", cwd=tmp_path)
    lines = [line.split() for line in run(tmp_path / "program").splitlines()]
    assert [line[:2] for line in lines] == [["linear", "2"], ["linear", "2"], ["forest", "3"]]
    expected = [pipeline[0].transform(X[:1])[0, 0]] * 2 + [pipeline.predict_proba(X[:1])[0, 0]]
    assert [float(line[2]) for line in lines] == pytest.approx(expected, abs=1e-5)


def test_the_same_model_gives_the_same_bytes_with_no_compiler_on_the_path(tmp_path):
    OTHERS["blend"]().save(tmp_path / "m.regrow")
    OTHERS["blend"]().emit(tmp_path / "here", "m")
    command = [sys.executable, "-m", "regrow", "emit", "m.regrow", "-o", "there"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": ""}, check=True)
    here, there = ({path.name: path.read_bytes() for path in (tmp_path / side).iterdir()} for side in ("here", "there"))
    assert here == there
    assert "rg_link.h" not in here


@pytest.mark.parametrize("name", ["2fast", "a-b", "", "rg_x", "stdint", "../up"])
def test_a_name_that_c_cannot_take_is_refused(name, tmp_path):
    with pytest.raises(regrow.RegrowError, match="name"):
        OTHERS["ridge"]().emit(tmp_path, name)
    assert not list(tmp_path.iterdir())


def test_a_users_own_file_is_not_overwritten(tmp_path):
    (tmp_path / "main.c").write_text("mine")
    with pytest.raises(regrow.RegrowError, match="not made by Regrow"):
        OTHERS["ridge"]().emit(tmp_path, "main")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_tables_past_avrs_reach_are_refused_at_emit_and_at_compile_time(tmp_path):
    model = regrow.convert(ensemble.ExtraTreesClassifier(60, max_depth=8).fit(X, y), "padded")
    with pytest.raises(regrow.RegrowError, match=r"On AVR.*compact"):
        model.emit(tmp_path, core="avr")
    model.emit(tmp_path)
    assert (
        b"too big for AVR"
        in subprocess.run(
            [tool("avr-gcc"), "-mmcu=atmega2560", "-c", "model.c"], cwd=tmp_path, capture_output=True
        ).stderr
    )
