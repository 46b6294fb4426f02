"""What the operator is asked to do between blocks."""

from dataclasses import asdict

from ros2_twins.robot.vision import COLOURS, SHAPES
from ros2_twins.worlds.setting import Cartridge, Setting, Tool


def set_up(old: Setting | None, new: Setting) -> str:
    """Every block gets the same handling, so a block with no physical change gets a sham swap.

    Otherwise the small shifts that a swap leaves behind would give away the physical faults.
    """

    def line(name: str, before: object, part: Cartridge | Tool) -> str:
        return f"  {name}: {_spelt(asdict(part))}" + (
            "  <- CHANGE" if old and before != part else ""
        )

    lines = ["Take out and refit every cartridge and the tip, also those that stay the same:"]
    for i, cartridge in enumerate(new.cartridges):
        lines.append(line(f"station {i}", old and old.cartridges[i], cartridge))
    lines.append(line("tip", old and old.tool, new.tool))
    if old is None or old.appearance != new.appearance:
        badges = zip(new.appearance.colours, new.appearance.shapes, strict=True)
        names = ", ".join(f"{COLOURS[colour]} {SHAPES[shape]}" for colour, shape in badges)
        lines.append(f"Fit these badges, from station 0 on: {names}.")
    if swing_deg := new.camera_swing_deg:
        lines.append(f"Put the camera {swing_deg:g}° up from its place, about the row of dots.")
    elif old and old.camera_swing_deg:
        lines.append("Put the camera back in its calibrated place.")
    return "\n".join(lines)


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        fitted = {key: part for key, part in value.items() if part is not None}
        return ", ".join(
            f"{key} ({_spelt(part)})" if isinstance(part, dict) else f"{key} {_spelt(part)}"
            for key, part in fitted.items()
        )
    return " and ".join(value) or "none" if isinstance(value, tuple) else f"{value:.4g}"
