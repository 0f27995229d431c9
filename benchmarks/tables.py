"""`python -m benchmarks.tables`: profiling a 100 MB CSV file, beside pandas reading it. Not for Windows."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

_MAKE = """
import sys, numpy as np, pandas as pd
chance, rows = np.random.default_rng(0), 1_450_000
pd.DataFrame({
    "id": np.arange(rows),
    "day": pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")[chance.integers(1500, size=rows)],
    "city": chance.choice(["Oslo", "Lima", "Pune", "São Paulo", ""], rows),
    "customer": [f"customer {n}" for n in chance.integers(int(sys.argv[2]), size=rows)],
    "units": chance.integers(1000, size=rows),
    "price": np.where(chance.random(rows) < 0.01, np.nan, chance.random(rows) * 5000).round(2),
    "ratio": chance.normal(size=rows).round(12),
}).to_csv(sys.argv[1], index=False)
"""
_PANDAS = "import sys, os, pandas; pandas.read_csv(sys.argv[1]); os._exit(0)"


def _measured(*arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes of a process."""
    began, process = time.perf_counter(), subprocess.Popen([sys.executable, *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    for customers in (50_000, 100_000_000):
        with tempfile.TemporaryDirectory() as folder:
            _measured("-c", _MAKE, file := f"{folder}/large.csv", str(customers))
            request = {"function": "tables.views:profile", "arguments": {"source": {"file": file}}}
            Path(folder, "request.json").write_text(json.dumps(request))
            ours = ("-m", "bridges.work", folder, folder)
            _measured(*ours)
            rounds = [(_measured(*ours), _measured("-c", _PANDAS, file)) for _ in range(3)]
            distinct = json.loads(Path(folder, "reply.json").read_bytes())["result"]["columns"][3]["distinct"]
            print(f"{Path(file).stat().st_size / 1e6:.0f} MB, with {distinct:,} distinct texts in one column")
        for number, unit in enumerate(("s", "MB")):
            one, other = (median(pair[side][number] for pair in rounds) for side in (0, 1))
            print(
                f"  {one:.1f} {unit} against {other:.1f}: {median(a[number] / b[number] for a, b in rounds):.2f} times"
            )


if __name__ == "__main__":
    main()
