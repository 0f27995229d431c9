import csv
import io
import random
import sqlite3
from contextlib import closing

import joblib
import pandas as pd
import pytest

from tests.support.agent import call
from tests.support.needs import require_module

require_module("pyarrow")

PNG = b"\x89PNG"
SALES = "Sales;;\nregion;units;note\nNorth;1.200,5;=1+1\nSouth;3;@x\nNorth;;$a_$\n"


def test_every_table_tool_reads_through_the_one_loader(agent):
    agent.write("sales.csv", SALES.encode("utf-16"))
    assert agent.result("read_spreadsheet_preview", path="sales.csv", rows=1)["preview"] == [["North", 1200.5, "=1+1"]]
    profile = agent.result("profile_tabular_columns", path="sales.csv")
    assert {"name": "units", "missing": 1, "min": 3, "mean": 601.75}.items() <= profile["columns"][1].items()
    assert "A comma is the decimal mark." in profile["assumptions"]
    assert agent.result("analyze_tabular_with_python", path="sales.csv", code="df.units.sum()")["output"] == "1203.5\n"
    assert agent.result("query_database", path="sales.csv", query="SELECT sum(units) FROM sales")["rows"] == [[1203.5]]
    assert agent.artifact(agent.result("make_plot", path="sales.csv", x="note", y="Units")["artifact"]).startswith(PNG)


def test_code_on_a_table_is_confined_and_told_its_mistake(agent):
    agent.write("sales.csv", SALES)
    wrong = agent.tool("analyze_tabular_with_python", path="sales.csv", code="x = 1\ndf['price']")
    assert "['region', 'units', 'note']" in wrong["result"]["output"]
    assert "Line 2: KeyError" in wrong["result"]["output"]
    assert not agent.tool("analyze_tabular_with_python", path="sales.csv", code="df.to_csv('out.csv')")["ok"]
    assert not (agent.workspace / "out.csv").exists()


def test_an_exported_cell_is_never_a_formula(agent):
    agent.write("sales.csv", SALES)
    made = agent.result("query_database", path="sales.csv", query="SELECT note, -1 AS '=n' FROM data", export=True)
    rows = list(csv.reader(io.StringIO(agent.artifact(made["artifact"]).decode("utf-8-sig"))))
    assert rows[:3] == [["note", "'=n"], ["'=1+1", "-1"], ["'@x", "-1"]]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_is_read_only_until_a_write_is_approved(agent, journal):
    with closing(sqlite3.connect(agent.workspace / "shop #1.db")) as database:
        database.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE t (n); INSERT INTO t VALUES (1);")
    shop = {"path": "shop #1.db"}
    assert agent.result("query_database", **shop) == {"tables": {"t": ["n"]}}
    for statement in ("DELETE FROM t", "ATTACH 'other.db' AS o", "VACUUM INTO 'copy.db'", "PRAGMA user_version=2"):
        assert agent.tool("query_database", query=statement, **shop)["failure"] == "policy_block"
    assert "t(n)" in agent.tool("query_database", query="SELECT m FROM t", **shop)["message"]
    assert "approval" in agent.tool("query_database", query="UPDATE t SET n = 2", write=True, **shop)
    assert agent.tool("query_database", True, query="UPDATE t SET n = 2", write=True, **shop)["ok"]
    assert agent.result("query_database", query="SELECT n FROM t", **shop)["rows"] == [[2]]


def test_a_plot_is_served_as_the_runs_artifact_and_a_link_is_not(agent):
    link = "import os; os.symlink('/etc/passwd', os.environ['ARTIFACTS'] + '/link')"
    run = agent.run([call("make_plot", y="y = 2x² + sin(x)"), call("run_python", code=link)], "Done.")
    (plot,) = run["artifacts"]
    response = agent.http.get(plot["url"])
    assert (response.headers["content-type"], response.content[:4]) == ("image/png", PNG)
    assert "sandbox" in response.headers["content-security-policy"]
    for name in ("link", "..%2F..%2Fhobgate.db"):
        assert agent.http.get(f"/agent/runs/{run['id']}/artifacts/{name}").status_code == 404
    assert agent.tool("make_plot", y="__import__('os')")["failure"] == "parse_error"


@pytest.fixture
def houses(agent):
    chance, lines = random.Random(1), ["id,size,town,noise,price,kind,sold"]
    for number in range(120):
        size, town = chance.uniform(30, 200), chance.choice(["=A", "B"])
        price = 3 * size + 150 * (town == "B") + chance.gauss(0, 20)
        kind = "=dear" if price > 400 else "cheap"
        lines.append(f"{number},{size:.1f},{town},{chance.random():.4f},{price:.0f},{kind},{kind == 'cheap'}")
    agent.write("houses.csv", "\n".join(lines))
    return {"path": "houses.csv"}


def test_a_regression_is_seeded_beats_the_dummy_and_is_reported(agent, houses):
    about = houses | {"target": "price", "exclude": ["kind", "sold"]}
    trained, report = agent.result("train_models", **about), agent.result("generate_report", **about)
    assert trained["test"] == report["test"]
    assert trained["test"]["r2"] > 0.9 > 0.1 > trained["dummy_baseline"]["r2"]
    assert "warnings" not in report
    page, *plots = map(agent.artifact, report["artifacts"])
    assert b"Dummy baseline" in page
    assert b"| id | dropped: identifier |" in page
    assert [plot[:4] for plot in plots] == [PNG] * 3
    model = joblib.load(io.BytesIO(agent.artifact(trained["artifact"])))
    assert model[0].named_transformers_["number"][-1].n_samples_seen_ == 96
    assert model.predict(pd.DataFrame([{"size": 100, "town": "B", "noise": 0}]))[0] == pytest.approx(450, abs=25)


def test_a_classification_is_checked_for_leakage_tuned_and_explained(agent, houses):
    about = houses | {"target": "kind"}
    assert any("leakage: 'sold'" in warning for warning in agent.result("process_data", **about)["warnings"])
    about["exclude"] = ["sold", "price"]
    assert agent.result("feature_plan", **about)["plan"]["town"].startswith("one-hot")
    tuned = agent.result("tune_models", trials=3, model="linear", **about)
    ranking = {one["model"]: one["score"] for one in agent.result("model_suggest", **about)["ranking"]}
    assert ranking["linear"] == tuned["score"] >= tuned["untuned"] > ranking["dummy"]
    scored = agent.result("evaluate_models", **about)
    assert (next(iter(scored["importance"])), b'"\'=dear"' in agent.artifact(scored["artifact"])) == ("size", True)
    assert agent.result("error_analyze", **about)["error_rate"] == pytest.approx(
        1 - scored["test"]["accuracy"], abs=1e-3
    )


def test_classes_may_be_numbers(agent):
    agent.write("t.csv", "size,sold\n" + "".join(f"{n},{int(n % 40 > 19)}\n" for n in range(40)))
    assert agent.result("model_suggest", path="t.csv", target="sold")["ranking"][-1]["model"] == "dummy"


def test_learning_checks_its_path_and_target_first(agent, houses):
    assert agent.tool("train_models", path="house.csv", target="price")["failure"] == "missing_input"
    wrong = agent.tool("train_models", target="prize", **houses)
    assert (wrong["failure"], wrong["message"].endswith("Use price.")) == ("missing_input", True)
