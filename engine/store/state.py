"""All that is stored of a campaign, as one frozen value. Large parts are files, named here by their content.

It is saved as JSON. A new field needs a default; renaming or removing one needs a migration.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from engine.design.declared import Design, Holdout
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.store.preferences import Preferences
from engine.store.routine import Routine

RoundKind = Literal["test", "past", "rollout"]
Range = tuple[float, float, float]  # value, low, high
RECORDED = 0.9  # the share of each arm that must have a result before a round counts


@dataclass(frozen=True)
class Measured:
    """One outcome of one round."""

    table: str  # `value`, in the order of the round's arms; NaN while pending
    known: tuple[int, ...]  # how many have a value, by arm
    from_orders: str | None = None  # marks the values that orders gave. The user stated the rest
    column: str | None = None  # the header that those last came under


@dataclass(frozen=True)
class Method:
    """How a batch was chosen."""

    model: str
    strategy: str
    audit_share: float | None
    toward: str = "picks"  # what it leaned toward: one of `engine.acquisition.reasons.WHY`


@dataclass(frozen=True)
class Forecast:
    """What a roll-out was expected to do, at the prices of the day when it was made."""

    share: float | None  # None: the recommended list
    effect: Range | None  # per customer contacted
    profit: Range | None = None  # of all who get an offer
    margin: float | None = None
    offers: tuple[Offer, ...] = ()
    guardrails: tuple[Outcome, ...] = ()


@dataclass(frozen=True)
class Round:
    id: int  # never used again, as a cancelled round's number is
    number: int  # 1, 2, ... for batches and roll-outs; 0, -1, ... for past campaigns
    kind: RoundKind
    committed: str
    arms: str  # the table that `engine.store.ledger` describes
    sizes: tuple[int, ...]  # customers by arm: the hold-out, then each offer
    audience: int  # customers in the audience at the time
    described: str | None = None  # the features, as of the draw, of those whom the model learns from
    described_from: tuple[str, ...] = ()  # the audience's files that they were copied from
    kept: tuple[float, float] = (1, 1)  # the random share of the hold-out, and of recipients, that is described
    population: str | None = None  # who was eligible and could be contacted
    holdout: Holdout = "paired"
    method: Method | None = None
    forecast: Forecast | None = None
    sent: str | None = None  # ISO date or time
    representative: bool = False  # all of it was a random sample of the audience
    results: dict[str, Measured] = field(default_factory=dict)  # by outcome
    main: str | None = None  # the outcome that `pending` and `counts` speak of
    closed: bool = False  # no more results are expected
    settled: tuple[str, ...] = ()  # the parts of the design that a past campaign filled in

    @property
    def size(self) -> int:
        return sum(self.sizes)

    @property
    def treated(self) -> int:
        return self.size - self.sizes[0]

    @property
    def spent(self) -> int:
        """What it takes from the budget."""
        return 0 if self.kind != "test" else self.treated if self.holdout == "everyone" else self.size

    @property
    def known(self) -> tuple[int, ...]:
        return self.results[self.main].known if self.main in self.results else (0,) * len(self.sizes)

    @property
    def recorded(self) -> int:
        return sum(self.known)

    @property
    def pending(self) -> int:
        return 0 if self.closed or self.kind == "past" else self.size - self.recorded

    @property
    def waiting(self) -> bool:
        """Whether it has no result at all yet."""
        return self.pending == self.size

    @property
    def counts(self) -> bool:
        """Results that arrive first are seldom typical, so a round counts only when nearly all of them are in."""
        enough = all(known >= RECORDED * size for known, size in zip(self.known, self.sizes, strict=True))
        return self.recorded > 0 and (enough or not self.pending)

    @property
    def incomplete(self) -> bool:
        """Whether it needs more results before it counts, and they are still expected."""
        return self.pending > 0 and not self.counts

    def window_end(self, days: int) -> datetime:
        """A date without a zone is taken as UTC, and a round without one as sent when it was committed."""
        sent = datetime.fromisoformat(self.sent or self.committed)
        return (sent if sent.tzinfo else sent.replace(tzinfo=UTC)) + timedelta(days=days)


@dataclass(frozen=True)
class Earlier:
    """An earlier campaign's results, copied so that they outlive it."""

    campaign: str
    includes: tuple[str, ...]  # the campaigns that it had itself learnt from
    offers: tuple[str, ...]
    outcome: Outcome
    others: tuple[str, ...]  # further outcomes
    arms: str  # `round`, `position` among the described, `arm`, and each offer's chance
    results: str  # a column an outcome
    described: str
    size: int


@dataclass(frozen=True)
class ExclusionList:
    """A do-not-contact list. One with addresses stands for as long as the workspace has them."""

    table: str  # its other entries: `column` ("" for the id) and `value`
    size: int
    name: str = ""  # of its file
    shared: str | None = None  # the key of its addresses in the workspace
    inherited: bool = False  # it came in through another campaign

    @property
    def key(self) -> str:
        return self.shared or self.table

    def __str__(self) -> str:
        return f"the do-not-contact list of {self.size:,}" + f" from {self.name}" * bool(self.name)


@dataclass(frozen=True)
class Choices:
    """What the user said of how to read files that have a certain set of columns."""

    roles: dict[str, str] = field(default_factory=dict)
    yes: list[str] | None = None
    consent: dict[str, list[str] | bool | None] | None = None
    control: str | None = None
    offer: str | None = None
    blank_is_zero: bool | None = None
    match_on: str | None = None
    keep_first: bool | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    timezone: str | None = None


@dataclass(frozen=True)
class OrderUpload:
    name: str
    source: int  # shared by exports that correct one another, as those of one shop do
    period: tuple[str, str]  # UTC, up to but not including its end
    rounds: tuple[int, ...]  # ids of those that existed, whose customers were looked for
    zone: str
    currency: str | None
    priced: bool
    numbered: bool
    reused: bool
    stated: bool = False  # the user gave its period
    unfindable: str | None = None  # the rows of customers who lack what its orders were matched by
    whole: bool = True  # else only the orders of its rounds' customers were kept


@dataclass(frozen=True)
class OrderLog:
    """The order exports that results rest on, merged, so that results can be corrected and measured again."""

    table: str | None = None  # as `engine.data.orders.orders_of` gives it, with each order's `source`
    uploads: tuple[OrderUpload, ...] = ()
    zones: dict[int, str] = field(default_factory=dict)  # by round id: the time zone its window was measured in
    vouched: tuple[str, ...] = ()  # outcomes that the user said orders measure, whatever their names suggest


@dataclass(frozen=True)
class Recording:
    """What one change to the results replaced, which is what undoing it puts back. Rounds go by their ids."""

    what: str
    results: dict[int, dict[str, Measured]]
    orders: OrderLog
    designs: tuple[Design, Design] | None = None  # before and after, if they differ
    closed: dict[int, bool] = field(default_factory=dict)
    sent: dict[int, str | None] = field(default_factory=dict)
    mappings: dict[str, Choices | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what the user should know of its consequences
    exclusion: str | None = None  # the key of the do-not-contact list that its opt-outs made


@dataclass(frozen=True)
class Loaded:
    """How the customers' files were last read."""

    orders_until: str | None = None
    orders_days: int = 0
    from_orders: bool = False
    traits: list[str] = field(default_factory=list)  # features that are columns of the order export, such as country
    notes: list[str] = field(default_factory=list)
    matches: list[dict[str, Any]] = field(default_factory=list)
    left_out: list[dict[str, Any]] = field(default_factory=list)  # counted by file and reason
    left_out_table: str | None = None


@dataclass(frozen=True)
class Place:
    """Where a file or table was read from, on this machine."""

    path: str  # absolute, or a `db:` address
    sheet: str | None = None
    everyone: bool | None = None  # of opt-outs: whether all who are listed are excluded
    came_with: str | None = None  # of opt-outs: the key of its first list, whose undo forgets it


@dataclass(frozen=True)
class Sources:
    """What an unattended run reads again. An upload is never among them, and an export has none."""

    customers: Place | None = None
    orders: Place | None = None
    opt_outs: tuple[Place, ...] = ()
    adds: bool = False  # customers whom the source lacks are still contacted


@dataclass(frozen=True)
class Replaced:
    """What the latest refresh replaced, which is what undoing it puts back."""

    what: str
    audience: dict[str, str]
    loaded: Loaded | None
    sources: Sources
    rounds: tuple[int, ...]  # ids of those that existed


@dataclass(frozen=True)
class Example:
    """The generated shop that answers an example campaign."""

    customers: int
    seed: int
    offers: int = 1  # which of the shop's two stories


@dataclass(frozen=True)
class State:
    design: Design = Design()
    version: int = 0  # the number of entries in its history
    salt: int = 0  # mixed into the seed, so that two campaigns on one list draw different customers
    chosen_strategy: str | None = None  # it comes back once the model suits it again
    budget_stated: bool = False  # a default one follows the audience's size
    audience: dict[str, str] = field(default_factory=dict)  # part -> table; empty until customers are loaded
    loaded: Loaded | None = None
    predecessors: dict[str, str] = field(default_factory=dict)  # earlier campaigns' customers, until it has its own
    sources: Sources = Sources()
    routine: Routine = Routine()
    replaced: Replaced | None = None
    exclusions: tuple[ExclusionList, ...] = ()
    rounds: tuple[Round, ...] = ()  # by number
    earlier: tuple[Earlier, ...] = ()
    orders: OrderLog = OrderLog()
    recordings: tuple[Recording, ...] = ()  # oldest first
    mappings: dict[str, Choices] = field(default_factory=dict)  # by the hash of a file's purpose and columns
    preferences: Preferences = Preferences()
    example: Example | None = None
