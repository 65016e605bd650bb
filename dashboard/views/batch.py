"""Who is in a batch and why; committing it, and its lists."""

from datetime import date

import pandas as pd
import streamlit as st

from dashboard.charts import batch as charts
from dashboard.panels import example
from dashboard.panels.files.downloads import round_lists
from dashboard.widgets import controls, ui, work
from dashboard.wording.formats import count, percent
from engine.campaign import Round

st.title("Batch")
campaign = ui.campaign()
if example.follow(campaign):
    ui.go("results")
now = campaign.status()
rounds = {r.number: r for r in now.rounds if r.kind == "test"}
choices = [*rounds, *([now.next_number] if now.next_size and now.results < now.customers else [])]
if not choices:
    ui.empty("Every customer already has a result, so nobody is left to test.", "results", "See the results")
waiting = [number for number, r in rounds.items() if r.pending == r.size]
number = waiting[-1] if waiting else choices[-1]
if len(choices) > 1:
    number = st.segmented_control(
        "Round",
        choices,
        default=number,
        required=True,
        format_func=lambda n: f"Round {n}" if n in rounds else f"Round {n} (proposed)",
        label_visibility="collapsed",
        key=f"round {campaign.id} {choices} {waiting}",
    )


def commit(seen: pd.DataFrame) -> None:
    with ui.errors():
        campaign.commit(seen)


def committed(this: Round) -> None:
    def mark_sent(day: date | None) -> None:
        campaign.mark_sent(this.number, day.isoformat() if day else None)

    unsent = not this.sent and this.pending == this.size
    with st.container(border=True):
        round_lists(campaign, this.number, primary=unsent and not example.is_example(campaign))
        with st.container(horizontal=True, vertical_alignment="bottom"), ui.errors():
            sent = date.fromisoformat(this.sent[:10]) if this.sent else None
            hint = "Orders count from this day. Left empty, they count from when the batch was committed."
            controls.bound(st.date_input, "Sent on", sent, mark_sent, str(number), value=None, help=hint, width=180)
            if unsent:
                with st.popover("Cancel this batch"):
                    st.write("Cancel only if nothing has gone out. Its customers and budget come back.")
                    if st.button("It was not sent: cancel it"):
                        campaign.cancel(this.number)
                        ui.confirm(f"Round {this.number} was cancelled.")
    if not this.pending:
        ui.next_step("results", "See the results")
    elif example.is_example(campaign):
        example.simulate_button(campaign)
    else:
        ui.next_step("results", "Upload the results", primary=not unsent)


lead = st.container()
if number not in rounds:  # drawn before the batch is ready, so that the sliders stay while it is chosen again
    with st.expander("Change whom to favour"):
        controls.weight_sliders(campaign)
    work.computed(campaign, "Choosing the batch", "inspect")  # one job for both results below

# The proposal is read first: if the campaign moves on before the overview is, committing it is refused.
proposal = None if number in rounds else work.computed(campaign, "Choosing the batch", "propose")
seen = work.computed(campaign, "Mapping the batch", "inspect", number if number in rounds else None)
arms = f"**{count(seen['treated'])}** get the offer and **{count(seen['size'] - seen['treated'])}** are held out"
if proposal is None:
    todo = "Send the offer to the send list only." if rounds[number].pending else "Its results are in."
    st.markdown(f"Round {number} is committed: {arms}. {todo}")
    committed(rounds[number])
else:
    which = f"Round {number} of {number + now.rounds_left - 1} tests {count(seen['size'], 'customer')}"
    lead.markdown(f"{which}: {arms}. Nothing is fixed until you commit.")
    with lead.container(horizontal=True):
        # Keyed by its customers, so a click on an older batch's button cannot commit this one.
        key = f"commit {campaign.id} {pd.util.hash_pandas_object(proposal).sum()}"
        st.button("Commit this batch", key, on_click=commit, args=(proposal,), type="primary", icon=":material/check:")
        example.finish_button(campaign)

criteria = {name: part for name, part in seen["criteria"].items() if part}
left, right = st.columns(2, gap="large")
with left:
    st.subheader("Where the batch lies")
    ui.chart(charts.audience_map(seen["map"]), "The batch among all customers; similar customers lie close together")
with right:
    st.subheader(f"It covers {(seen['coverage']['batch'] > 0).sum()} of {count(len(seen['coverage']), 'group')}")
    shares, arms_by_group = st.tabs(["Share of each group", "Offer and hold-out"])
    with shares:
        ui.chart(charts.coverage(seen["coverage"]), "Each group's share of the batch and of all customers")
    with arms_by_group:
        ui.chart(charts.arm_balance(seen["coverage"]), "Customers with and without the offer in each group")

st.subheader("Why they were chosen")
st.markdown(f"**{count(seen['audit'])}** are the audit sample: drawn at random, they speak for all your customers.")
if others := seen["size"] - seen["audit"]:
    how = "scored highest. Their score is made up of:" if criteria else "were picked by the plan's method."
    st.markdown(f"The other **{count(others)}** {how}")
for name, part in criteria.items():
    label, meaning = controls.CRITERIA[name]
    st.markdown(f"- **{label}, {percent(part / sum(criteria.values()))}.** {meaning}")

customers = seen["customers"]
st.subheader("The customers" if len(customers) == seen["size"] else f"The first {len(customers)} customers")
table = pd.DataFrame(
    {
        "Customer": customers["customer_id"],
        "Gets": customers["treated"].map({True: "Offer", False: "Hold-out"}),
        "Chosen": customers["audit"].map({True: "For the audit sample", False: "By the plan"}),
        "Group": customers["cluster"] + 1,
    }
    | {controls.CRITERIA[name][0]: customers[name] for name in criteria}
)
scores = {label: st.column_config.NumberColumn(format="%.2f", help=hint) for label, hint in controls.CRITERIA.values()}
st.dataframe(table, hide_index=True, column_config=scores, placeholder="–", height=388)
