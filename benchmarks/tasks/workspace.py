"""The files that the tasks are about."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from matplotlib.figure import Figure

_TEXTS = {
    "README.md": "# Lantern\n\nLantern is a command-line tool that backs up photos to a local disk. "
    "It skips duplicates by their checksum.\n\nInstall it with pip. It is released under the Apache licence.\n",
    "pyproject.toml": '[project]\nname = "lantern"\ndependencies = ["click", "pillow"]\n',
    "lantern/main.py": "from lantern.store import copy_photo\n\nMAX_RETRIES = 7\n",
    "lantern/store.py": "def copy_photo(source, target):\n    # TODO: keep the timestamps\n"
    "    target.write_bytes(source)\n",
    "tests/test_store.py": "def test_copy():\n    pass\n",
    "docs/holidays.md": "# Holidays\n\nEach employee has 27 days of paid leave a year.\n",
    "docs/travel.md": "# Travel\n\nA hotel may cost up to 140 euros a night.\n",
    "docs/office.md": "# Office\n\nThe office is in Ghent. The bicycle shed closes at 19:00.\n",
    "config.json": json.dumps({"port": 8117, "timeout": 45, "database": {"host": "orchard"}}, indent=2),
    "data.csv": "city,units,price\nOslo,12,2.5\nLima,40,4.0\nPune,7,9.5\nOslo,21,3.0\nLima,5,6.0\nKiel,35,5.0\n",
    "costs.csv": "Costs in March;\nitem;amount\nrent;1.250,50\npower;310,25\nwater;39,25\n",
    "stock.csv": "part,count,weight\nbolt,300,0.2\nnut,500,0.1\ngear,40,3.5\n",
}


def fill(folder: Path) -> None:
    for name, text in _TEXTS.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    chance = random.Random(0)
    houses = [(chance.randint(30, 200), chance.randint(1, 6), chance.gauss(0, 30)) for _ in range(100)]
    rows = (f"{area},{rooms},{2 * area + 40 * rooms + noise:.0f}" for area, rooms, noise in houses)
    (folder / "houses.csv").write_text("\n".join(["area,rooms,value", *rows]))
    (figure := Figure()).text(0.1, 0.5, "Invoice 2291. The amount due is 864 dollars. Pay by 30 May.")
    figure.savefig(folder / "invoice.pdf")
    with closing(sqlite3.connect(folder / "shop.db")) as database, database:
        database.execute("CREATE TABLE orders (customer, total)")
        database.executemany("INSERT INTO orders VALUES (?, ?)", [(f"c{n % 4}", n) for n in range(23)])
