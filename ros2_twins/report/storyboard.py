"""Draws one `Moment`: the table and the force trace above, and the twins' beliefs below."""

from string import ascii_lowercase
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ros2_twins.analysis.playback import TWINS, Moment, Playback
from ros2_twins.report.figures import COLOURS
from ros2_twins.robot.skills import READ_NS, TARE_NS
from ros2_twins.robot.vision import Image
from ros2_twins.trial import Command, Site

SIZE_PX = 960, 512
_CAMERA_PX = 16, 62, 640, 224  # left, top, width, height
_GROUPS = ListedColormap(["#99ccff", "#ffcc99", "#ccffcc", "#ffccff", "#ffff99", "#cccccc"])
_LEAST_TOP_N = 16.0  # of the force axis, so that it stands still for most strokes
_ROWS = ("truth", *TWINS)


class Storyboard:
    """The axes are laid out once, and each moment changes only their data."""

    def __init__(self, playback: Playback) -> None:
        self._playback, self._truth = playback, playback.log.truth
        self._figure = Figure(figsize=(SIZE_PX[0] / 100, SIZE_PX[1] / 100), dpi=100)
        self._canvas: Any = FigureCanvasAgg(self._figure)
        self._title, self._caption = (
            self._figure.text(16 / SIZE_PX[0], y, "", fontsize=size, weight=w, parse_math=False)
            for y, size, w in ((0.95, 11, "bold"), (0.903, 10, "normal"))
        )
        self._force = self._axes((706, 62, 238, 190), "Change in force, N")
        self._force.set_xlabel("seconds", fontsize=8, labelpad=1)
        self._force.set_xlim(0, READ_NS[1] / 1e9)
        (self._trace,) = self._force.plot([], [], color="black")
        for artist in (self._title, self._caption, self._trace):
            artist.set_animated(True)
        self._shown: object = None

        stations = [str(station) for station in range(playback.log.facts.stations)]
        self._groups = _Grid(self._axes((76, 326, 220, 150), "Which stations are alike"), stations)
        self._groups.image.set(cmap=_GROUPS, clim=(0, _GROUPS.N))
        self._sites = _Grid(self._axes((652, 326, 300, 150), "Where the fault is, %"), [*Site])
        self._sites.image.set(cmap="Greys", clim=(0, 2))

        curves = self._axes((340, 326, 196, 150), "Recovery")
        curves.set(xlim=(0, self._truth.checkpoints[-1]), ylim=(-0.03, 1.03), yticks=(0, 0.5, 1))
        curves.set_xlabel("trials since the rule change", fontsize=8, labelpad=1)
        self._curves = {t: curves.plot([], [], ".-", color=COLOURS[t], label=t)[0] for t in TWINS}
        curves.legend(
            loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, handlelength=1, fontsize=8
        )

    def pictures(self, moment: Moment) -> tuple[Image, Image]:
        """With the table before the stroke, and at its end."""
        playback = self._playback
        self._title.set_text(
            f"{self._truth.anchor}, {playback.agent} as {playback.condition}, "
            f"trial {moment.slot} ({moment.block})"
        )
        values = zip(playback.log.facts.channels, moment.record.values, strict=True)
        instead = f", but {_named(moment.executed)} is executed" * (
            moment.executed != moment.issued
        )
        read = ", ".join(f"{channel.name} {value:.1f}" for channel, value in values)
        self._caption.set_text(f"{_named(moment.issued)}{instead}  →  {read}")
        wrench = moment.raw.wrench
        tare = wrench.mean(0, TARE_NS[1] - TARE_NS[0])
        force_n = np.linalg.norm((wrench.values - tare)[:, :3], axis=1)
        self._trace.set_data(wrench.times_s, force_n)
        top_n = np.nanmax([_LEAST_TOP_N, *1.05 * force_n])
        # The rest changes far less often, and takes ten times as long to draw.
        if (rest := (moment.classes, moment.faulty, moment.beliefs, top_n)) != self._shown:
            self._force.set_ylim(0, top_n)
            self._show_beliefs(moment)
            self._canvas.draw()
            self._shown, self._background = rest, self._canvas.copy_from_bbox(self._figure.bbox)
        self._canvas.restore_region(self._background)
        for artist in (self._title, self._caption, self._trace):
            self._figure.draw_artist(artist)
        page = np.asarray(self._canvas.buffer_rgba())[..., :3]
        return _with_camera(page, moment.raw.view), _with_camera(page, moment.raw.end)

    def _show_beliefs(self, moment: Moment) -> None:
        beliefs = [moment.beliefs[twin] for twin in TWINS]
        names = ["truth", *(t + " ✗" * b.failed for t, b in zip(TWINS, beliefs, strict=True))]
        groups = [moment.classes, *(belief.groups for belief in beliefs)]
        self._groups.show(names, [[(g, ascii_lowercase[g]) for g in row] for row in groups])
        truth = [(0.0, "●" * (site in moment.faulty)) for site in Site]
        sites = ([(p, f"{100 * p:.0f}") for p in belief.sites] for belief in beliefs)
        self._sites.show(names, [truth, *sites])
        for twin, belief in moment.beliefs.items():
            trials = self._truth.checkpoints[: len(belief.recovery)]
            self._curves[twin].set_data(trials, belief.recovery)

    def _axes(self, box_px: tuple[int, int, int, int], title: str) -> Axes:
        left, top, width, height = np.divide(box_px, SIZE_PX * 2)
        axes = self._figure.add_axes((left, 1 - top - height, width, height))
        axes.set_title(title, loc="left", fontsize=9, fontweight="bold", y=1)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        return axes


class _Grid:
    """A row for the truth and for each twin. A cell has a shade and a text."""

    def __init__(self, axes: Axes, columns: list[str]) -> None:
        self._axes, shape = axes, (len(_ROWS), len(columns))
        self.image = axes.imshow(np.zeros(shape), aspect="auto", interpolation="nearest")
        self._texts = {
            (y, x): axes.text(x, y, "", ha="center", va="center", fontsize=9)
            for y, x in np.ndindex(shape)
        }
        axes.set_xticks(range(len(columns)), columns)
        axes.axhline(0.5, color="black", linewidth=1)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    def show(self, names: list[str], rows: list[list[tuple[float, str]]]) -> None:
        """An empty row is left blank."""
        shades = np.full(self.image.get_size(), np.nan)
        for (y, x), text in self._texts.items():
            shades[y, x], label = rows[y][x] if rows[y] else (np.nan, "")
            text.set_text(label)
        self.image.set_data(shades)
        self._axes.set_yticks(range(len(names)), names)


def _named(command: Command) -> str:
    if command.station is None:
        return f"the {command.skill} probe"
    level = f" (level {command.level})" * bool(command.level)
    return f"{command.skill} at station {command.station}{level}"


def _with_camera(page: Image, frame: Image) -> Image:
    left, top, *room = _CAMERA_PX
    scale = min(np.divide(room, frame.shape[1::-1]))
    width, height = (max(round(scale * side), 1) for side in frame.shape[1::-1])
    picture = page.copy()
    picture[top : top + height, left : left + width] = cv2.resize(
        frame, (width, height), interpolation=cv2.INTER_AREA
    )
    return picture
