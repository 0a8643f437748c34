"""The .regrow file."""

import io
import json
import random
import sys
import zipfile

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow.verification import verify
from support import assert_agrees, classes_data, run

X, y = classes_data()


def rewritten(data, name, change):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return packed.getvalue()


@pytest.fixture
def path(tmp_path):
    forest = ensemble.RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, y)
    regrow.convert(forest, learning=regrow.Learning(factory_data=(X, y))).save(tmp_path / "m.regrow")
    return tmp_path / "m.regrow"


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: ensemble.GradientBoostingClassifier(n_estimators=3),
        lambda: ensemble.HistGradientBoostingRegressor(max_iter=3),
        lambda: ensemble.IsolationForest(n_estimators=3),
        lambda: make_pipeline(
            SimpleImputer(add_indicator=True),
            StandardScaler(),
            SelectKBest(k=5),
            PCA(3),
            LogisticRegressionCV(Cs=2, cv=2),
        ),
        lambda: make_pipeline(
            make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough"), DecisionTreeClassifier()
        ),
        lambda: pytest.importorskip("xgboost", reason="needs xgboost").XGBClassifier(n_estimators=2),
        lambda: pytest.importorskip("lightgbm", reason="needs lightgbm").LGBMClassifier(n_estimators=2, verbose=-1),
    ],
)
def test_a_saved_model_comes_back_with_its_source(make, tmp_path):
    rows = X.round()
    regrow.convert(estimator := make().fit(rows, y)).save(tmp_path / "m.regrow")
    loaded = regrow.load(tmp_path / "m.regrow")
    assert type(loaded.source.estimator) is type(estimator)
    assert verify(loaded, loaded.compile(), rows).disagreements == 0


def test_opening_the_source_loads_no_pytorch_and_leaves_scikit_learn_whole(path):
    script = (
        f"import sys, regrow; regrow.load({str(path)!r}).source.estimator\n"
        "print('torch' in sys.modules, [name for name, module in sys.modules.items() if module is None])"
    )
    assert run(sys.executable, "-c", script).strip() == "False []"


def test_it_holds_no_pickle(path):
    with zipfile.ZipFile(path) as archive:
        assert {name.partition("/")[0] for name in archive.namelist()} == {"model.json", "arrays", "source.skops"}
        assert json.loads(archive.read("model.json"))["format"] == 1


def test_any_cut_or_flipped_byte_is_reported_or_harmless(path):
    data, dice, summary = path.read_bytes(), random.Random(0), regrow.load(path).summary()
    flips = [
        data[:at] + bytes([data[at] ^ 1 << dice.randrange(8)]) + data[at + 1 :]
        for at in dice.sample(range(len(data)), 150)
    ]
    messages = []
    for damaged in [b"", b"text", data[:100], data[:-1], *flips]:
        path.write_bytes(damaged)
        try:
            assert regrow.load(path).summary() == summary
        except regrow.RegrowError as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert all("is damaged" in message and "Restore it" in message for message in messages)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"format": 1', b'"format": 2', "later Regrow"),
        (b'"depth": 8', b'"depth": "8; evil()"', "damaged"),
        (b'"kind": "forest"', b'"kind": "os"', "damaged"),
    ],
)
def test_contents_that_make_no_sense_are_refused(path, old, new, cause):
    path.write_bytes(rewritten(path.read_bytes(), "model.json", lambda text: text.replace(old, new)))
    with pytest.raises(regrow.RegrowError, match=cause):
        regrow.load(path)


def test_the_graph_opens_where_the_source_no_longer_loads(path):
    forest = regrow.load(path).source.estimator
    path.write_bytes(rewritten(path.read_bytes(), "source.skops", lambda _: b"PK from another version"))
    model = regrow.load(path)
    assert_agrees(model.compile(), forest, X)
    with pytest.raises(regrow.RegrowError, match="source does not load here"):
        verify(model, model.compile(), X)


def test_verify_notices_c_that_differs_from_its_source(path):
    model = regrow.load(path)
    other = regrow.convert(DecisionTreeClassifier(max_depth=1).fit(X, y))
    verdict = verify(model, other.compile(), X)
    assert verdict.disagreements >= np.sum(other.source.estimator.predict(X) != model.source.estimator.predict(X)) > 0
