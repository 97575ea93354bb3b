"""Write `march.csv` and `april.csv` in the current folder: made-up shoppers, of no natural kinds.

Loyalty and wealth vary smoothly, and drive both the amounts, which have long tails, and the categories.
"""

import numpy as np
import pandas as pd


def shoppers(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    loyalty, wealth = rng.normal(size=(2, count))

    def noisy(signal: np.ndarray, noise: float) -> np.ndarray:
        return signal + rng.normal(0, noise, count)

    orders = np.ceil(np.exp(noisy(1.6 + 0.9 * loyalty, 0.3)))
    basket = np.exp(noisy(3.6 + 0.6 * wealth, 0.15))
    return pd.DataFrame(
        {
            "shopper": [f"S{seed}{number:04}" for number in range(count)],
            "orders": orders.astype(int),
            "revenue": (orders * basket).round(2),
            "days_since_order": np.ceil(np.exp(noisy(3.4 - 0.8 * loyalty, 0.5))).astype(int),
            "plan": np.array(["free", "plus", "premium"])[
                np.digitize(noisy(loyalty + wealth, 0.8), (0.3, 1.7))
            ],
            "channel": np.where(noisy(loyalty, 1) > 0.3, "app", "web"),
            "region": rng.choice(["North", "South", "East", "West"], count),
            "churned": np.where(noisy(loyalty, 0.8) < -1, "yes", "no"),
        }
    )


if __name__ == "__main__":
    for month, count, seed in (("march", 3000, 3), ("april", 500, 4)):
        shoppers(count, seed).to_csv(f"{month}.csv", index=False, lineterminator="\n")
