from engine import Campaign, intake, programme
from engine.campaign import snapshot_of

CUSTOMERS = b"ref,tier,since,![x](y)\na,1,03/04/2026,1\nb,2,05/06/2026,2\nc,1,05/06/2026,3\nd,2,01/02/2026,4\n"


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception, app.exception


def select(app, label):
    return next(box for box in app.selectbox if box.label == label)


def test_an_open_question_is_asked_and_a_refusal_changes_nothing(show, tmp_path):
    campaign = Campaign.create(tmp_path / "workspace", "new")
    app = show("data")
    app.file_uploader[0].upload("list.csv", CUSTOMERS).run()
    assert "may have the day or the month first" in app.warning[0].value
    press(app, "Load the file")
    assert app.error and not campaign.status().has_audience

    select(app, "Dates").select("Day first: 31/12/2026").run()
    select(app, "Customer id").select("tier").run()
    next(box for box in app.checkbox if "keep its first row" in box.label).check().run()
    press(app, "Load the file")
    assert list(campaign.audience.ids) == ["1", "2"] and list(campaign.audience.features.since.dt.month) == [4, 6]
    assert "**2 customers** are loaded" in app.markdown[0].value


def test_a_fully_labelled_file_goes_straight_to_results(show, tmp_path):
    campaign = Campaign.create(tmp_path / "workspace", "new")
    app = show("data")
    rows = "".join(f"{n % 17},{n % 2},{int(n % 3 == 0)}\n" for n in range(200))
    app.file_uploader[0].upload("trial.csv", f"x,treated,outcome\n{rows}".encode()).run()
    press(app, "Load the file")
    assert app.title[0].value == "Results" and campaign.status().results == 200


def test_a_campaign_made_in_python_is_summed_up_once(show, campaign, monkeypatch):
    campaign.exclude(["C0001"])
    assert "**1,499** may be contacted" in show("data").markdown[0].value
    assert intake.stored_summary(campaign)["products"] == len(campaign.audience.products)
    monkeypatch.setattr("engine.campaign.snapshot.load_audience", None)
    assert "**1,500 customers** are loaded" in show("data").markdown[0].value


def test_the_last_do_not_contact_list_can_be_undone_and_earlier_ones_hold(show, campaign):
    campaign.exclude(["C0001"])
    campaign.exclude(["C0001", "C0002", "C0003"])
    app = show("data")
    press(app, "It was the wrong file: undo it")
    assert (
        list(snapshot_of(campaign).contactable[:3]) == [False, True, True] and "**1,499** may" in app.markdown[0].value
    )
    press(app, "It was the wrong file: undo it")
    assert snapshot_of(campaign).contactable.all()


def test_a_repeated_campaign_says_where_newer_files_go(show, campaign, respond):
    campaign.record(respond(campaign.ledger(campaign.commit())))
    campaign.exclude(["C0001"])
    programme.run_again(campaign, "again")
    app = show("data")
    assert "builds on 200 results from ‘spring’" in app.info[0].value and "Add or refresh files" in app.info[0].value
    assert not app.expander[-1].proto.expanded  # or the only upload box in sight would bar every customer in the file


def test_a_doubtful_column_holds_the_load_until_it_is_answered(show, tmp_path):
    campaign = Campaign.create(tmp_path / "workspace", "new")
    app = show("data")
    rows = "a,active,yes\nb,inactive,yes\nc,active,no\nd,active,yes\n"
    app.file_uploader[0].upload("list.csv", f"id,Status,newsletter\n{rows}".encode()).run()
    assert "Load the file" not in [button.label for button in app.button]
    press(app, "No, it is about something else")
    press(app, "Load the file")
    assert list(campaign.audience.contactable) == [1, 1, 0, 1] and list(campaign.audience.features) == ["Status"]


def test_blank_results_are_asked_about_and_every_offer_is_loaded(show, tmp_path):
    campaign = Campaign.create(tmp_path / "workspace", "new")
    app = show("data")
    rows = "".join(f"{n % 17},{['control', 'Voucher', 'Gift'][n % 3]},{'' if n % 5 else 9.5}\n" for n in range(120))
    app.file_uploader[0].upload("trial.csv", f"x,group,revenue\n{rows}".encode()).run()
    press(app, "Load the file")
    assert "whether a blank means zero" in app.error[0].value
    app.radio[0].set_value(True).run()
    press(app, "Load the file")
    assert campaign.status().past[0].known == (40, 40, 40)
    assert "40 got Gift" in " ".join(text.value for text in show("data").markdown)
