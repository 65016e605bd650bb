"""Write the example files beside this script: a made-up shop's exports. Run `python assets/examples/generate.py`."""

from pathlib import Path

import numpy as np
import pandas as pd

from engine.example import generate_shop

rng = np.random.default_rng(0)
shop = generate_shop(1200, purchases_each=3)
ids = shop.customers.customer_id
emails = ids.str.lower() + "@example.com"
customers = pd.DataFrame(
    {
        "Customer ID": ids,
        "Email": emails,
        "Accepts Email Marketing": np.where(rng.random(len(ids)) < 0.9, "yes", "no"),
        "Age": shop.customers.age.astype("Int64"),
        "Region": shop.customers.region,
    }
)

# Up to two lines an order, spaced back from the day on which the shop last saw the customer.
sent = pd.Timestamp("2026-01-01")
buyer = pd.Index(ids).get_indexer(shop.purchases.customer_id)
visit = shop.purchases.groupby("customer_id").cumcount().to_numpy() // 2
days = shop.customers.days_since_order.to_numpy()[buyer] + 30 * visit
orders = pd.DataFrame(
    {
        "Order number": 1001 + pd.factorize(buyer * 100 + visit)[0],
        "Email": emails.array[buyer],
        "Created at": sent - pd.to_timedelta(days, "D"),
        "Lineitem sku": shop.purchases.product_id,
        "Lineitem quantity": rng.integers(1, 4, len(buyer)),
        "Lineitem price": 2.5 + shop.purchases.product_id.cat.codes % 20,
    }
)

rows = np.sort(rng.choice(len(ids), 600, replace=False))
treated = rng.permutation(600) % 2
past = pd.DataFrame(
    {
        "Customer ID": ids.array[rows],
        "Group": np.where(treated, "Voucher", "Hold-out"),
        "Bought": np.where(shop.outcomes(rows, treated), "yes", "no"),
    }
)

for name, frame in {"customers": customers, "orders": orders, "past_campaign": past}.items():
    frame.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False)
