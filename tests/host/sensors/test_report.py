"""The report, in a real browser, and a model in a notebook."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingRegressor, IsolationForest
from sklearn.metrics import confusion_matrix
from sklearn.tree import DecisionTreeClassifier

import regrow
from regrow.record import Record, Score, Trial
from support import classes_data, tool, values_data
from wires import command

HOSTILE = "<img src=x onerror=alert(1)>"
rows, classes = classes_data(300, features=4)
X, y = pd.DataFrame(rows, columns=["a", "b", "</svg><b id=broken>", "d"]), np.array([HOSTILE, "run", "走る"])[classes]
TREE = DecisionTreeClassifier(max_depth=4, min_samples_leaf=25, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def visit():
    playwright, chromium = pytest.importorskip("playwright.sync_api"), tool("chromium")
    with playwright.sync_playwright() as driver:
        page, fetched = (
            driver.chromium.launch(executable_path=chromium).new_page(viewport={"width": 400, "height": 800}),
            [],
        )
        page.on("request", lambda request: fetched.append(request.url))

        def opened(path):
            fetched.clear()
            page.goto(path.as_uri())
            assert fetched == [path.as_uri()]
            assert page.locator("img, script, #broken").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 400
            return page

        yield opened


def test_the_page_shows_the_tree_the_matrix_the_memory_and_the_search(visit, tmp_path):
    model = regrow.convert(TREE)
    trials = (Trial("big", 0.9, 90_000, 9, None, "90,000 bytes of flash"), Trial("small", 0.8, 90, 9, None, "chosen"))
    model.record = Record(Score("accuracy", 0.8, 0.3, "some rows"), None, "virtual-m0", trials)
    model.save(tmp_path / "m.regrow")
    X.assign(kind=y).to_csv(tmp_path / "t.csv", index=False)
    command("report", tmp_path / "m.regrow", tmp_path / "t.csv", "-o", tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    cells = np.reshape(page.locator(".matrix td").all_inner_texts(), (3, 4))[:, :3].astype(int)
    np.testing.assert_array_equal(cells, confusion_matrix(y, TREE.predict(X)))
    assert page.locator(".matrix tbody th").all_inner_texts() == TREE.classes_.tolist()
    depths = TREE.tree_.compute_node_depths()[TREE.tree_.feature < 0] - 1
    assert page.locator("g.leaf").count() == page.locator("g.split").count() + 1 == TREE.get_n_leaves()
    assert page.locator("g.dummy").count() == (depths.max() - depths).sum() > 0
    assert "of 1,048,576 bytes" in page.locator(".memory").first.inner_text()
    big, small = (page.locator(f"#trade-off .{kind}").bounding_box() for kind in ("too-big", "winner"))
    assert (big["x"] > small["x"], big["y"] < small["y"]) == (True, True)


def test_a_pulled_model_is_set_against_the_factorys(visit, tmp_path):
    compiled = regrow.convert(TREE, learning=regrow.Learning(300, strategy="replace", spare_labels=1)).compile()
    mine = np.where(y == "run", "swim", y)
    compiled.add_samples(X, mine)
    compiled.retrain()
    compiled.pull().save(tmp_path / "p.regrow")
    expected = [f"{np.mean(answers == mine):.1%}" for answers in (TREE.predict(X), compiled.predict(X))]
    for given in ((), (X, mine)):
        regrow.load(tmp_path / "p.regrow").report(tmp_path / "r.html", *given)
        page = visit(tmp_path / "r.html")
        assert page.locator("#comparison .chosen td").all_inner_texts()[2::2] == expected
        assert page.locator("svg.tree").count() == 2


@pytest.mark.parametrize(
    "estimator", [GradientBoostingRegressor(n_estimators=3, max_depth=12), IsolationForest(n_estimators=2)]
)
def test_other_kinds_of_model_have_a_page(estimator, tmp_path):
    regrow.convert(estimator.fit(*values_data())).report(tmp_path / "r.html")
    assert "first tree of" in (tmp_path / "r.html").read_text("utf-8")


def test_a_notebook_shows_the_layer_table():
    model = regrow.convert(TREE)
    model.record = replace(Record(), score=Score("accuracy", 0.8, 0.3, HOSTILE))
    html = model._repr_html_()
    assert [word in html for word in ("<table", "padded layout", "0.800", "<img")] == [True, True, True, False]
