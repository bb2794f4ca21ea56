"""Google Cloud's list prices in USD, by region. prices.csv holds them, and says where they are from."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

DATE = "2026-07-30"
# A region that is not in the table is priced as this one, which sells every machine that we know.
USUAL_REGION = "us-central1"
CLUSTER_PER_HOUR = 0.10


def priced_as(region: str) -> str:
    """The region whose prices stand for this one's."""
    return region if region in _table() else USUAL_REGION


def of(amounts: Mapping[str, float], region: str, *, spot: bool = False) -> float | None:
    """The price of these amounts of the table's items, or None if the region has no price for one of them."""
    rates = _table()[priced_as(region)]
    if not amounts.keys() <= rates.keys():
        return None
    kind = "spot" if spot else "on-demand"
    return sum(amount * rates[item][kind] for item, amount in amounts.items())


@cache
def _table() -> dict[str, dict[str, dict[str, float]]]:
    """Each price, by region, by item, and by whether it is for spot or on-demand."""
    lines = Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()
    _, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    table: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for region, item, on_demand, spot in rows:
        table[region][item] = {"on-demand": float(on_demand), "spot": float(spot)}
    return dict(table)
