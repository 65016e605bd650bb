"""A Plotly chart of shares as a static picture, for a report that prints and needs no script."""

from html import escape, unescape

import numpy as np
import plotly.graph_objects as go

from dashboard.charts.style import NEUTRAL
from dashboard.wording import formats

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 280, 76, 700, 34, 236
DASHES = {"solid": "none", "dash": "8 5", "dot": "2 4", "dashdot": "8 4 2 4"}


def svg(figure: go.Figure) -> str:
    """Draws bands, lines and markers against an axis from 0 to 100%."""
    heights = np.concatenate([[0], *(np.asarray(trace.y, float) for trace in figure.data)])
    ticks = _ticks(np.nanmin(heights), np.nanmax(heights))

    def place(x: float, y: float) -> tuple[float, float]:
        return round(LEFT + x * (RIGHT - LEFT), 1), round(np.interp(y, ticks[[0, -1]], [BOTTOM, TOP]), 1)

    parts = [_text((LEFT + RIGHT) / 2, HEIGHT - 6, figure.layout.xaxis.title.text)]
    parts.append(f'<g transform="rotate(-90)">{_text(-(TOP + BOTTOM) / 2, 12, figure.layout.yaxis.title.text)}</g>')
    parts += [_text(place(share / 5, 0)[0], BOTTOM + 18, formats.percent(share / 5)) for share in range(6)]
    for tick in ticks:
        y = place(0, tick)[1]
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{NEUTRAL}" opacity="{0.25 if tick else 1}"/>')
        parts.append(
            _text(LEFT - 8, y + 4, formats.number(tick, decimals=None if ticks[1] % 1 or tick % 1 else 0), "end")
        )
    left: float = LEFT
    for trace in figure.data:
        parts.append(_shape(trace, [place(x, y) for x, y in zip(trace.x, trace.y, strict=True) if np.isfinite(y)]))
        box = [(left, 6), (left + 22, 6), (left + 22, 18), (left, 18)]
        key = box if trace.fill else [(left + 11, 12)] if trace.mode == "markers" else [(left, 12), (left + 22, 12)]
        parts += [_shape(trace, key), _text(left + 28, 16, trace.name, "start")]
        left += 42 + 6.5 * len(trace.name)
    title = escape(unescape(figure.layout.yaxis.title.text))  # it was escaped for Plotly already
    return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">{"".join(parts)}</svg>'


def _ticks(low: float, high: float) -> np.ndarray:
    rough = (high - low or 1) / 6
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    return np.arange(np.floor(low / step), max(np.ceil(high / step), np.floor(low / step) + 1) + 1) * step


def _shape(trace: go.Scatter, points: list) -> str:
    if trace.mode == "markers":
        return "".join(
            f'<circle cx="{x}" cy="{y}" r="6" fill="{trace.marker.color}" stroke="white"/>' for x, y in points
        )
    path = " ".join(f"{x},{y}" for x, y in points)
    if trace.fill:
        return f'<polygon points="{path}" fill="{trace.fillcolor}"/>'
    stroke = f'stroke="{trace.line.color}" stroke-width="2" stroke-dasharray="{DASHES[trace.line.dash]}"'
    return f'<polyline points="{path}" fill="none" {stroke}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(unescape(text))}</text>'
