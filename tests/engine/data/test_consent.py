"""Columns that speak of permission or deliverability are applied or asked about, and no others are."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Audience, InputError

# In each, the first half of the values may be contacted and the second half may not.
APPLIED = {
    "yes|no": """newsletter; Newsletter?; Accepts Marketing; marketing_opt_in; EmailOptIn; Double opt-in; GDPR consent;
        Can email; OK to contact; allow_marketing_emails; I agree to receive news and offers; mailable; is_subscribed;
        Email permission; wants_updates; email_ok; Marketing allowed; Email subscription; On mailing list; deliverable;
        Accepts SMS Marketing; consent_text_messages""",
    "FALSE|TRUE": """bounced; Hard Bounce; HasOptedOutOfEmail; donotbulkemail; Do Not Contact; DNC; don't email; unsub;
        EMAIL_BLACKLISTED; is_suppressed; Marked as spam; Invalid email address; Email Address Quarantined;
        no_marketing; Newsletter unsubscribed; consent_withdrawn; Deceased; undeliverable; Exclude from marketing;
        No consent; Werbesperre; Désabonné; Dado de baja; Uitgeschreven; Отписался; 配信停止; Kein Newsletter""",
    "y|n": "Newsletter (yes/no); Consent Y/N; Consentement oui/non",
    "ja|nein": "Einwilligung; Werbeeinwilligung; Nieuwsbrief; Samtykke; Nyhetsbrev",
    "oui|non": "Sendable; Consentement; Infolettre",
    "Sí|No": "Consentimiento; Acepta publicidad; Boletín",
    "tak|nie": "Zgoda marketingowa",
    "1|0": "optin; consenso_marketing; Согласие",
    "x|": "Newsletter",
    "|2026-03-01 08:00": "unsubscribed_from_emails_at; Opt-out date; Last bounce; suppressed_at; UNSUB_TIME",
    "|0000-00-00 00:00:00|1767225600|1767229200": "unsubscribed_at",
    "|[]|HARD_BOUNCE|USER_SUPPRESSED": "Email Suppressions",
    "|n/a|mailbox full|moved away": "Email hard bounce reason; Unsubscribe reason; Opt out source",
    "enabled|enabled|blocklisted|disabled": "status; x7",
    "Subscribed|subscribed|cleaned|Non-subscribed": "Status; Email status; email_subscribe; state",
    "SUBSCRIBED|opted_in|NEVER_SUBSCRIBED|transactional": "Member status; Subscription",
    "Marketing contact|Non-marketing contact": "Marketing contact status; Type",
    "active|Active|bounced|opted-out": "Status; Zustand",
    "Allow|Do Not Allow": "Do not allow Bulk Emails",
    "0|3": "Marketing emails bounced; spam_reports",
    "no|yes": "Exclude from campaigns",
    "|asked us to stop emailing": "Notes",
    "aktiv|abgemeldet": "Status",
    "|Do not contact": "Notes; Flag",
}
ASKED = {
    "yes|no": "Email; Marketing; GDPR; Verified email; Subscriber; Opt in/out; Not unsubscribed; Werbung; blocked",
    "0|1": "is_deleted; Complain; email_flag; Gesperrt; premium_subscribed; opt_in_form; Contact; has_email; Status",
    "enabled|disabled": "state; Account status; Email notifications",
    "active|inactive": "Status; Subscription status; Email",
    "A|U|B": "Email status; Marketing status; Consent; Contact preference; Legal basis for processing",
    "0|1|2": "Bounces; EmailPromotion; Newsletter",
    "2026-01-05|": "marketing_consent_at; Opted in on; subscribed_to_newsletter",
    "no|": "newsletter",
    "|": "Accepts Marketing",
    "daily|weekly|never": "Email frequency; Newsletter",
    "gold|silver|unsubscribed": "Status; Tier",
    "vip|vip, do-not-email|": "Tags",
    "1|0": """Newsletter (1=subscribed, 0=unsubscribed); no_bounce; Spam check passed; Consent not withdrawn;
        Newsletter (cancel any time); Clicked unsubscribe link; consent_to_campaign_mail; Subscribe/unsubscribe""",
    "agreed|objected": "Privacy",
    "A|U": "Status; subscriber_status",
    "iscritto|cancellato": "Status",
    "on|off": "notifications; special_offers; mktg_flag; muted",
    "vip|vip; no-email": "Tags",
    "valid|risky|invalid": "Email validation; Deliverability",
}
UNRELATED = {
    "gold|silver|": "Status; Customer status; Subscription; Subscription status; Marketing segment; Contact",
    "Basic|Pro|Team": "Plan; subscribed_plan; Subscription type; Account status",
    "active|lapsed|churned|inactive": "Status; Lifecycle",
    "active|inactive": "Customer status; Membership status; Loyalty status",
    "active|trial|paused|cancelled": "Subscription status",
    "Subscriber|Lead|Customer": "Lifecycle Stage",
    "paid|pending|declined": "Last payment status; Status",
    "delivered|in transit|returned": "Delivery status",
    "single|married": "Marital status",
    "CA|NE|OK|NY": "State",
    "yes|no": """Promotion; is_member; is_active; Has app; Opened last email; newsletter_clicked; voice_mail_plan;
        Emailed; Tax exempt; accepted_offer; Contact lenses; Cookie consent; Unsubsidized loan; Adopt in store; male""",
    "0.1|0.7": "Bounce rate; unsubscribe_risk; Spam score; Marketing spend; Consensus",
    "0|1|7": "Emails opened; No. of emails; newsletter_opens; emails; Months subscribed; Contacts; Complaints",
    "email|sms|none": "Preferred channel; Preferred contact method; Acquisition source",
    "No E-Mail|Mens E-Mail": "segment",
    "Spam|Bounce|Cleaned": "Favourite brand",
    "https://shop.example/unsubscribe?u=1|https://shop.example/": "Unsubscribe link; Last page",
    "2026-01-05|": "OPTIN_TIME; Last email sent; Consent updated",
    "gmail.com|example.com": "Email domain",
    "cellular|telephone|unknown": "contact",
}


def cases(table):
    return [(" ".join(name.split()), values.split("|")) for values, names in table.items() for name in names.split(";")]


def load(columns, **options):
    frame = pd.DataFrame(columns)
    return Audience.from_frames(frame.assign(id=[f"c{row}" for row in frame.index]), "id", **options)


@pytest.mark.parametrize(("name", "values"), cases(APPLIED))
def test_a_plain_column_is_applied(name, values):
    audience, half = load({name: values}), len(values) // 2
    assert list(audience.contactable) == [True] * half + [False] * half
    assert audience.people.columns == [name] and name not in audience.features


@pytest.mark.parametrize(("name", "values"), cases(ASKED))
def test_a_doubtful_column_stops_with_a_question_that_can_be_answered_either_way(name, values):
    with pytest.raises(InputError, match=f"column '{re.escape(name)}', row .* which of the column's values mean yes"):
        load({name: values})
    assert list(load({name: values}, consent={name: values[:1]}).contactable) == [v == values[0] for v in values]
    assert load({name: values}, consent={name: None}).contactable.all()


@pytest.mark.parametrize(("name", "values"), cases(UNRELATED))
def test_an_unrelated_column_raises_nothing(name, values):
    audience = load({name: values})
    assert audience.contactable.all() and not audience.people.columns


def test_typed_columns_read_as_their_text_does():
    columns = {
        "newsletter": pd.array([True, False, True, True, True, None], "boolean"),
        "bounced": [0, 0, 1, np.nan, 0, 0],
        "opted_out_at": pd.to_datetime([None, None, None, None, "2026-01-01", None]),
        "status": pd.Categorical(["enabled"] * 5 + ["blocklisted"]),
    }
    audience = load(columns)
    assert list(audience.contactable) == [True, False, False, True, False, False]
    assert audience.people.refusals.sum().to_dict() == {"newsletter": 2, "bounced": 1, "opted_out_at": 1, "status": 1}


def test_one_refusal_among_many_notes_is_found():
    notes = [f"asked about parcel {row % 900}" if row % 3 else None for row in range(30_000)]
    notes[20_011] = "Rang on Monday - please DO NOT CONTACT again"
    assert list(np.flatnonzero(~load({"Note": notes}).contactable)) == [20_011]


def test_an_answer_for_one_column_does_not_silence_the_others():
    columns = {"ok": list("jjn"), "bounced": [1, 0, 0]}
    assert list(load(columns, consent={"ok": ["j"]}).contactable) == [False, True, False]
    assert load(columns, consent={}).contactable.all()
    with pytest.raises(InputError, match="nobody could be contacted"):
        load(columns, consent={"ok": ["ja"]})


def test_dates_of_consent_can_be_accepted_as_they_are_guessed():
    assert list(load({"consent_at": ["2026-01-05", None]}, consent={"consent_at": True}).contactable) == [True, False]
    with pytest.raises(InputError, match="which of the column's values"):
        load({"Status": ["A", "U"]}, consent={"Status": True})


def test_calling_a_column_a_feature_answers_a_doubt_but_overrides_no_plain_refusal():
    kinds = {"Status": "category"}
    assert list(load({"Status": ["active", "inactive"]}, kinds=kinds).features) == ["Status"]
    assert list(load({"Status": ["active", "unsubscribed"]}, kinds=kinds).contactable) == [True, False]


def test_another_channel_counts_only_when_it_is_named():
    columns = {"Email consent": ["yes", "no", "yes"], "SMS consent": ["no", "yes", "yes"], "DNC": [0, 0, 1]}
    assert list(load(columns).contactable) == [True, False, False]
    assert list(load(columns, consent={"SMS consent": True, "Email consent": None}).contactable) == [False, True, False]
    assert not load(columns, consent={"SMS consent": True}).contactable.any()


def test_a_sign_up_date_raises_no_question_beside_the_consent_itself():
    assert list(load({"Consent": ["yes", "no"], "Consent date": [None, "2026-01-05"]}).contactable) == [True, False]


def test_one_inbox_is_one_person():
    emails = ["a@example.com", "A@Example.com", "b@example.com", "B <b@example.com>", None, None]
    columns = {"Account manager": "m@example.com", "Email": emails, "consent": ["yes"] * 3 + ["no", "yes", "yes"]}
    assert list(load(columns).contactable) == [True, False, False, False, True, True]


@settings(max_examples=30)
@given(st.sampled_from(cases(APPLIED)), st.sampled_from([str.upper, str.lower]), st.sampled_from(" _-"))
def test_case_and_separators_change_nothing(case, recase, separator):
    name, values = case
    audience = load({recase(name).replace(" ", separator): [recase(value) for value in values]})
    assert list(audience.contactable) == [row < len(values) // 2 for row in range(len(values))]
