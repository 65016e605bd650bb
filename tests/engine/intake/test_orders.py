"""What tills and shops write, added up into the history before a campaign and the results after it."""

import re

import pytest

from engine import intake
from engine.data.history import FREQUENCY, SPEND

HISTORIES = {  # in each, a and b have one order that stands, for 11 and for 7
    "totals row without a label": "receipt,customer,date,item,amount 1,a,01-01,x,5 1,a,01-01,y,6 2,b,01-02,x,7 ,,,,18",
    "total on each line, no receipts": "customer,date,item,total a,01-01,x,11 a,01-01,y,11 b,01-02,x,7",
    "receipt numbers used again": "receipt,customer,date,total 1,a,01-01,11 1,a,01-01,11 1,b,01-02,7 1,a,03-05,900",
    "return beside totals": "receipt,customer,date,total 1,a,01-01,17 1,a,01-01,17 1,a,01-03,-6 2,b,01-02,7",
    "line totals that agree": "receipt,customer,date,price,total 1,a,01-01,5.5,5.5 1,a,01-01,5.5,5.5 2,b,01-02,7,7",
    "one line returned": "receipt,customer,date,status,amount 1,a,01-01,ok,11 1,a,01-01,returned,6 2,b,01-02,ok,7",
    "refund line": "receipt,customer,date,status,amount 1,a,01-01,ok,15 2,a,01-02,refunded,-4 3,b,01-02,ok,7",
    "refund as a type": "receipt,customer,date,type,amount 1,a,01-01,Sale,15 2,a,01-02,Refund,4 3,b,01-02,Sale,7",
    "refunded, yes or no": "receipt,customer,date,total,refunded 1,a,01-01,11,no 2,a,01-02,9,yes 3,b,01-02,7,no",
    "cancelled after the start": "receipt,customer,date,total,status,cancelled "
    "1,a,02-27,11,refunded,03-02 2,b,01-02,7,paid,0000-00-00 3,b,01-03,9,paid,01-04",
    "two statuses": "receipt,customer,date,total,order_status,payment_status "
    "1,a,01-01,11,pending,paid 2,a,01-02,9,cancelled,paid 3,b,01-02,7,sent,paid 4,b,01-03,9,sent,pending",
    "other dates": "customer,signup_date,ship_date,ordered_at,amount a,01-01,03-02,02-27,11 b,01-01,01-03,01-02,7 "
    "b,01-01,03-09,03-08,900",
}


def export(rows):
    """Rows are set apart by spaces, and dates leave out the year."""
    return re.sub(r",(?=\d\d-\d\d\b)", ",2026-", rows).replace(" ", "\n")


@pytest.mark.parametrize("shape", HISTORIES)
def test_history(empty, write, shape):
    intake.load(empty, orders=write(export(HISTORIES[shape])), start="2026-03-01")
    assert empty.audience.features[[FREQUENCY, SPEND]].values.tolist() == [[1, 11], [1, 7]]


@pytest.mark.parametrize(
    ("exports", "revenue", "orders"),
    [
        (["1,a,02-01,50 2,a,03-02,10 1,a,03-03,-50"], 10, 1),  # what came back was bought before the send
        (["1,a,03-02,10 2,a,03-03,20", "1,a,03-20,-10"], 20, 1),  # and here after the window, in a later export
        (["1,a,03-02,10 2,a,03-03,-4"], 6, 1),
        (["#1,a,03-02,10", "1,a,03-02,10"], 10, 1),
        (["1,a,02-01,50 1,b,02-02,5 1,a,03-02,10 1,a,03-05,20", "1,a,03-05,20"], 30, 2),  # numbers used again
    ],
)
def test_results(empty, write, exports, revenue, orders):
    intake.load(empty, write("id,age\na,1\nb,2\nc,3\nd,4\n"))
    empty.commit()
    dates = {"window": 10, "sent": {1: "2026-03-01"}, "period": ("2026/01/01", "2026/04/01")}
    for outcome, expected in {"revenue": revenue, "orders": orders}.items():
        for rows in exports:
            path = write(export(f"receipt,customer,date,amount {rows}"))
            intake.record_orders(empty, path, outcome=outcome, overlap="add", **dates)
        assert empty.ledger().set_index("customer_id").outcome["a"] == expected
