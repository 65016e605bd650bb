"""An audience as Parquet tables."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from engine.data.audience import Audience, check_audience
from engine.data.contacts import Contacts
from engine.errors import InputError
from engine.store.files import column_names, load_table, save_table
from engine.tables.cells import arrow, series

MODEL_PARTS = ("features", "levels", "degree", "edges")  # all that a model sees
PARTS = (*MODEL_PARTS, "ids", "products", "details", "contactable")
REFUSED, BETWEEN = "refused in ", "\x1f"  # before a consent column's name; between one person's aliases


def save_audience(folder: Path, audience: Audience) -> dict[str, str]:
    check_audience(audience)
    # Categories go as codes and levels, since Parquet keeps neither their order nor unused ones.
    categories = {name: column.cat for name, column in audience.features.select_dtypes("category").items()}
    levels = [pd.DataFrame({"feature": name, "level": cat.categories.astype(str)}) for name, cat in categories.items()]
    features = audience.features.copy(deep=False)
    for name, cat in categories.items():
        features[name] = cat.codes
    frames = {
        "features": features,
        "levels": pd.concat([pd.DataFrame({"feature": list(categories), "level": None}, dtype=str), *levels]),
        "degree": pd.DataFrame({"value": audience.degree}),
        "edges": pd.DataFrame({"value": audience.graph.indices}),
        "ids": pd.DataFrame({"value": audience.ids}),
        "products": pd.DataFrame(
            {"value": audience.products, "name": audience.products.map(audience.product_names.get)}, dtype="str"
        ),
        "details": audience.details,
        "contactable": _contacts_table(audience),
    }
    return {part: save_table(folder, frame) for part, frame in frames.items()}


def load_audience(folder: Path, tables: Mapping[str, str]) -> Audience:
    return _load(folder, tuple(tables[part] for part in PARTS))


@lru_cache(maxsize=1)  # it carries the encoded features and the embedding, which the next step needs too
def _load(folder: Path, files: tuple[str, ...]) -> Audience:
    frames = {part: load_table(folder, name) for part, name in zip(PARTS, files, strict=True)}
    ids, products = (pd.Index(frames[part]["value"], dtype=str).rename(None) for part in ("ids", "products"))
    features, details = (frames[part].reindex(pd.RangeIndex(len(ids))) for part in ("features", "details"))
    features = _with_levels(features, frames["levels"])
    edges = frames["edges"]["value"].to_numpy(np.int32, copy=True)
    starts = np.r_[0, frames["degree"]["value"].cumsum()].astype(np.int32)
    graph = sparse.csr_array((np.ones(len(edges), np.float32), edges, starts), (len(ids), len(products)))
    names = dict(frames["products"].reindex(columns=["value", "name"]).dropna().to_numpy())
    contactable = frames["contactable"]["value"].to_numpy()[: len(ids)]
    return Audience(ids, features, graph, products, details, contactable, _contacts(frames["contactable"]), names)


def _contacts_table(audience: Audience) -> pd.DataFrame:
    """A row a person, which can be more than the audience has."""
    people = audience.people
    aliases = people.aliases.sort_index(kind="stable")
    starts = np.searchsorted(aliases.index, np.arange(len(people) + 1))
    names = pa.LargeListArray.from_arrays(starts, arrow(aliases).combine_chunks())
    columns = {
        "value": np.pad(audience.contactable, (0, len(people) - len(audience))),
        "inbox": people.inbox,
        "aliases": series(pc.binary_join(names, pa.scalar(BETWEEN, pa.large_string()))),
    }
    table = pd.DataFrame(columns | {name: getattr(people, name) for name in ("absent", "needs_inbox", "main")})
    return table.join(people.refusals.add_prefix(REFUSED))


def _contacts(table: pd.DataFrame) -> Contacts | None:
    if "inbox" not in table:  # format 1 kept only the flag
        return None
    refusals = table.filter(regex=f"^{REFUSED}").rename(columns=lambda name: name.removeprefix(REFUSED))
    joined = table["aliases"][table["aliases"] != ""]
    names = pc.split_pattern(arrow(joined), BETWEEN)
    aliases = series(pc.list_flatten(names)).set_axis(joined.index[pc.list_parent_indices(names).to_numpy()])
    flags = (table[name].to_numpy() for name in ("absent", "needs_inbox", "main"))
    return Contacts(table["inbox"].astype("str"), refusals, *flags, aliases=aliases)  # type: ignore[misc]


def _with_levels(features: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    for name, values in levels[levels["feature"].isin(features.columns)].groupby("feature")["level"]:
        features[name] = pd.Categorical.from_codes(features[name], pd.Index(values.dropna().array))
    return features


def column_parts(folder: Path, tables: Mapping[str, str]) -> dict[str, str]:
    """Which table holds each of the customers' columns."""
    return {name: part for part in ("features", "details") for name in column_names(folder, tables[part])}


def load_column(folder: Path, tables: Mapping[str, str], name: str) -> pd.Series:
    part = column_parts(folder, tables).get(name)
    if part is None:
        raise InputError(f"The customer file has no column called '{name}'.")
    frame = load_table(folder, tables[part], [name])
    return (_with_levels(frame, load_table(folder, tables["levels"])) if part == "features" else frame)[name]
