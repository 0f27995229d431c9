"""A small model's pandas code is checked before it runs."""

import pytest

from bridges.work import WorkError
from bridges.work.tables.analysis import analyze


@pytest.fixture
def run(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("item,price\na,2\nb,4\n")

    def run(code):
        analyze({"file": str(tmp_path / "a.csv")}, code, is_small_model=True)
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("code", "cause", "fix"),
    [
        ("print(1)\nimport os import sys", "Line 2 is not Python", "one statement"),
        ("prices = [10, 20]\nprint(sum(prices))", "does not use the table", "df['price']"),
        ("df = pd.DataFrame({'price': [1]})\nprint(df.price.sum())", "does not use the table", "df['price']"),
        ("print(df['prices'].sum())", "no column 'prices'", "'price'"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(run, capsys, code, cause, fix):
    with pytest.raises(WorkError, match=cause) as raised:
        run(code)
    assert (fix in raised.value.fix, capsys.readouterr().out) == (True, "")


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("df['double'] = df['price'] * 2\ntotal = df['double'].sum()", "total: 12\n"),
        ("df = df.rename(columns={'price': 'cost'})\ndf['cost'].sum()", "6\n"),
        ("df.loc[:, 'half'] = df['price'] / 2\nprint(df['half'].sum())", "3.0\n"),
    ],
)
def test_sound_code_runs_and_shows_its_result(run, code, output):
    assert run(code) == output
