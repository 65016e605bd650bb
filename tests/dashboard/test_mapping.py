"""What the mapping panel asks before a file can be loaded."""

import pytest

from engine import Campaign


@pytest.fixture
def upload(show, tmp_path):
    campaign = Campaign.create(tmp_path / "workspace", "new")

    def upload(data, box=0):
        return campaign, show("data").file_uploader[box].upload("list.csv", data).run()

    return upload


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception, app.exception


def choose(app, label, value):
    next(box for box in app.selectbox if box.label == label).select(value).run()
    assert not app.exception, app.exception


@pytest.mark.parametrize(("name", "kind"), [("Łukasz", "warning"), ("Šťastný", "error")])  # ť is no letter of cp1252
def test_a_file_that_is_not_unicode_asks_for_its_alphabet(upload, name, kind):
    campaign, app = upload(f"id,Wzrost ł\n{name},1\nb,2\n".encode("cp1250"))
    assert "Unicode" in getattr(app, kind)[0].value
    choose(app, "The file's alphabet", "cp1250")
    assert not getattr(app, kind)
    press(app, "Load the file")
    assert list(campaign.audience.ids) == [name, "b"] and list(campaign.audience.features) == ["Wzrost ł"]


def test_orders_in_the_customers_box_move_to_their_own_and_a_short_year_is_asked_about(upload):
    campaign, app = upload(b"customer,order id,date,total\na,1,26-01-13,5\nb,2,26-03-31,6\n")
    assert "export of orders" in app.warning[0].value
    press(app, "Use it as the orders")
    assert "may have the year first or last" in app.warning[0].value
    choose(app, "Dates", "Year first: 26-12-31")
    press(app, "Load the file")
    assert list(campaign.audience.features["Days since last order"]) == [78, 1]
