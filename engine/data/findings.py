"""What reading a file turned up that the user should see."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.tables.cells import as_text, file_name, row_numbers


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)
    matches: list[dict] = field(default_factory=list)  # how well each file joined the customers
    _rows: list[pd.DataFrame] = field(default_factory=list)

    def leave_out(self, column: pd.Series, where: np.ndarray, reason: str) -> None:
        positions = np.flatnonzero(where)
        if len(positions):
            rows = {"row": row_numbers(column, positions), "value": as_text(column.iloc[positions]).array}
            self._rows.append(pd.DataFrame({"file": file_name(column), **rows, "reason": reason}))

    def match(self, values: pd.Series, column: str | None, rows: np.ndarray) -> None:
        """Note how many of a file's rows found a customer by this column, or by id."""
        counts = {"rows": len(rows), "matched": int((rows >= 0).sum())}
        self.matches.append({"file": file_name(values), "on": column or "id", **counts})

    def left_out(self) -> pd.DataFrame:
        """Every row left out, with its reason."""
        if not self._rows:
            return pd.DataFrame(columns=["file", "row", "value", "reason"])
        return pd.concat(self._rows, ignore_index=True)

    def report(self) -> dict:
        return {"notes": self.notes, "matches": self.matches, "left_out": self.reasons()}

    def lines(self) -> list[str]:
        """All of it in sentences, for a caller who gets no report."""
        return self.notes + [f"{r['file']}: {r['rows']:,} rows left out ({r['reason']})." for r in self.reasons()]

    def reasons(self) -> list[dict]:
        """The rows left out, counted by file and reason."""
        return [
            {"file": rows.file[0], "reason": rows.reason[0], "rows": len(rows), "first_row": int(rows.row[0])}
            for rows in self._rows
        ]
