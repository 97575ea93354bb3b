"""Write `customers.csv`: 400 made-up customers of a shop, drawn from four segments."""

from pathlib import Path

import numpy as np
import pandas as pd

# Each segment's size, and its typical age, orders per year, basket and days since the last order.
SEGMENTS = (
    (140, (27, 22, 26, 14)),  # young regulars
    (115, (42, 38, 92, 8)),  # families
    (85, (58, 9, 175, 36)),  # occasional big spenders
    (60, (45, 3, 44, 150)),  # lapsed
)
SPREADS = (0.12, 0.16, 0.15, 0.24)  # relative
REGIONS = ("North", "South", "East", "West")


def customers(seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    drawn = np.vstack([typical * rng.lognormal(0, SPREADS, (size, 4)) for size, typical in SEGMENTS])
    age, orders, basket, days = rng.permutation(drawn).T
    table = pd.DataFrame(
        {
            "customer_id": [f"{number:05}" for number in range(1, len(drawn) + 1)],
            "region": rng.choice(REGIONS, len(drawn)),
            "age": pd.array(age.clip(18).round(), "Int64"),
            "orders_per_year": orders.round().astype(int),
            "average_basket": basket,
            "days_since_order": days.round().astype(int),
        }
    )
    table.loc[rng.choice(len(table), 4, replace=False).tolist(), "age"] = pd.NA
    return table


if __name__ == "__main__":
    path = Path(__file__).with_name("customers.csv")
    customers().to_csv(path, index=False, float_format="%.2f", lineterminator="\n")
