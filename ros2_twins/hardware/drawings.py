"""An assembly's drawing: three views with its size, and one with balloons that match the list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from build123d import Pos
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ros2_twins.hardware.parts import NOT_BUILT, Assembly, Piece, counted
from ros2_twins.hardware.rendering import Picture, axes_of, render, triangles_of
from ros2_twins.robot.dimensions import Point

FROM_THE_ARM: Point = (-0.75, -1.0, 0.5)
_VIEWS: dict[str, Point] = {
    "From the camera": (1, 0, 0),
    "From −y": (0, -1, 0),
    "From above": (0, 0, 1),
}
_A3_IN = (16.54, 11.69)
_MOST_BALLOONS = 45
_LIST_PT, _LETTER_WIDTH = 228, 0.602  # the list's width, and a letter's for each point of its size


def _bounds(pieces: Sequence[Piece]) -> np.ndarray:
    corners = np.concatenate([piece.bounds for piece in pieces])
    return np.array([corners.min(0), corners.max(0)])


def exploded(pieces: Sequence[Piece], spread: Point) -> list[Piece]:
    """Each piece moved out from the middle, by these shares of its distance along each axis."""
    middle = _bounds(pieces).mean(0)
    return [replace(p, at=Pos(*((p.bounds.mean(0) - middle) * spread)) * p.at) for p in pieces]


def _show(axes: Axes, pieces: Sequence[Piece], eye: Point, pixels: int) -> Picture:
    picture = render(pieces, eye, pixels / np.ptp(_bounds(pieces), axis=0).max())
    axes.imshow((255 * picture.rgb).astype(np.uint8), extent=picture.extent, interpolation="none")
    axes.set_axis_off()
    return picture


def _view(axes: Axes, pieces: Sequence[Piece], title: str) -> None:
    _show(axes, pieces, _VIEWS[title], 800)
    (left, low, _), (right, high, _) = np.sort(_bounds(pieces) @ axes_of(_VIEWS[title]).T, axis=0)
    gap = 0.05 * max(right - left, high - low)
    arrow = {"arrowstyle": "<->", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (left, low - gap), (right, low - gap), arrowprops=arrow)
    axes.annotate("", (right + gap, low), (right + gap, high), arrowprops=arrow)
    axes.text((left + right) / 2, low - 1.3 * gap, f"{right - left:.0f}", ha="center", va="top")
    axes.text(right + 1.3 * gap, (low + high) / 2, f"{high - low:.0f}", rotation=90, va="center")
    axes.set(xlim=(left - gap, right + 3 * gap), ylim=(low - 3 * gap, high + gap), title=title)


def _balloons(axes: Axes, pieces: Sequence[Piece], numbers: Mapping[str, int]) -> None:
    """A balloon points to the most visible piece of its part, or to where a hidden one is."""
    picture = _show(axes, pieces, FROM_THE_ARM, 1300)
    left, right, low, high = picture.extent
    mm_per_px = (right - left) / picture.owners.shape[1]
    areas = np.bincount(picture.owners.ravel() + 1, minlength=len(pieces) + 1)[1:]
    targets = []
    for name, number in numbers.items():
        index = max((i for i, p in enumerate(pieces) if p.part.name == name), key=areas.__getitem__)
        x, y, _ = axes_of(FROM_THE_ARM) @ triangles_of([pieces[index]])[0].mean((0, 1))
        if areas[index]:
            seen = np.argwhere(picture.owners == index)
            row, column = seen[np.abs(seen - seen.mean(0)).sum(1).argmin()]
            x, y = left + column * mm_per_px, high - row * mm_per_px
        targets.append((x, y, number))
    margin, tall = 0.08 * (right - left), max(high - low, right - left)
    heights = (low + high + tall * np.linspace(-1, 1, (len(targets) + 5) // 2)[1:-1]) / 2
    places = [(edge, height) for edge in (left - margin, right + margin) for height in heights]
    # The shortest set of leaders has no two that cross.
    _, chosen = linear_sum_assignment(cdist(np.array(targets)[:, :2], places))
    for (x, y, number), place in zip(targets, chosen, strict=True):
        axes.annotate(
            str(number),
            (x, y),
            places[place],
            ha="center",
            va="center",
            fontsize=9,
            bbox={"boxstyle": "circle", "facecolor": "white", "linewidth": 0.6},
            arrowprops={"arrowstyle": "-", "linewidth": 0.5, "color": "firebrick", "shrinkB": 0},
        )
    axes.set_xlim(left - 2 * margin, right + 2 * margin)
    axes.set_ylim((low + high - tall) / 2, (low + high + tall) / 2)


def drawing(assembly: Assembly, numbers: Mapping[str, int]) -> Figure:
    """An A3 page. `numbers` gives each part's item in the parts list."""
    figure, pieces, counts = Figure(_A3_IN), assembly.pieces, counted(assembly.pieces)
    for row, title in enumerate(_VIEWS):
        _view(figure.add_axes((0.02, 0.635 - 0.305 * row, 0.26, 0.27)), pieces, title)
    listed = {name: number for name, number in numbers.items() if name in counts}
    axes = figure.add_axes((0.29, 0.03, 0.5, 0.88))
    if len(listed) > _MOST_BALLOONS:
        # The parts of its stations and its rack have balloons in those drawings.
        _balloons(
            axes, pieces, {n: i for n, i in listed.items() if counts[n] <= 2 and " " not in n}
        )
    else:
        _balloons(axes, exploded(pieces, assembly.spread) if assembly.spread else pieces, listed)
    figure.text(0.02, 0.96, assembly.name.replace("-", " ").capitalize(), fontsize=22)
    figure.text(0.02, 0.938, f"{NOT_BUILT} Sizes are in mm. Colours only tell the parts apart.")
    lines = [f"{number:>4} {counts[name]:>5}  {name}" for name, number in listed.items()]
    figure.text(
        0.8,
        0.97,
        "\n".join(["Item Count  Part", *lines]),
        va="top",
        family="monospace",
        fontsize=min(10, 600 / len(lines), _LIST_PT / _LETTER_WIDTH / max(map(len, lines))),
        parse_math=False,
    )
    figure.text(
        0.4, 0.98, "\n".join(assembly.notes), va="top", fontsize=min(11, 55 / len(assembly.notes))
    )
    return figure
