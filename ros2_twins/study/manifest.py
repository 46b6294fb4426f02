"""What identifies a run: its study, its robot, its software and its lock."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pydantic import TypeAdapter

from ros2_twins import __version__
from ros2_twins.errors import TwinsError
from ros2_twins.protocol.truth import Assignment
from ros2_twins.robot.profile import Profile
from ros2_twins.study.agent_files import AgentHashes
from ros2_twins.study.code import code_digest, library_versions
from ros2_twins.study.file import Study
from ros2_twins.study.registration import Deviation, Registration

FORMAT = 2
RigKind: TypeAlias = Literal["simulation", "rehearsal", "hardware"]


@dataclass(frozen=True)
class Manifest:
    """The software is that with which the run began. Later changes are among the `deviations`."""

    format: int
    package_version: str
    study: Study
    robot_sha256: str
    assignments: tuple[Assignment, ...]
    rig: RigKind = "simulation"
    calibration_sha256: str = ""
    agents_sha256: AgentHashes = field(default_factory=dict)
    code_sha256: str = ""
    """Format 1 has it only in a lock."""
    libraries: dict[str, str] = field(default_factory=dict)
    registration: Registration | None = None
    deviations: tuple[Deviation, ...] = ()

    @classmethod
    def of(cls, study: Study, profile: Profile, **rest: Any) -> "Manifest":
        """The manifest of a run that begins now, with `rest` as its other fields."""
        rest |= {"code_sha256": code_digest(), "libraries": library_versions()}
        parts = study, robot_digest(profile), study.assignments()
        return cls(FORMAT, __version__, *parts, **rest)

    @classmethod
    def parse(cls, text: str | bytes, source: object) -> "Manifest":
        """Read a manifest of any format so far. `source` names it in an error."""
        try:
            data = json.loads(text)
            if data["format"] > FORMAT:
                raise TwinsError(
                    f"{source} has format {data['format']}, newer than {FORMAT}; upgrade ros2_twins"
                )
            if data["format"] == 1:
                deviations = (data.get("registration") or {}).pop("deviations", ())
                data |= {"format": FORMAT, "deviations": deviations}
            return TypeAdapter(cls).validate_python(data)
        except (ValueError, KeyError, TypeError) as error:
            raise TwinsError(f"{source} is damaged ({error}); restore it from a copy") from None

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """The manifest of the run in `folder`."""
        if not (file := folder / "manifest.json").is_file():
            raise TwinsError(
                f"{folder} is not a run's folder: it has no manifest.json; give the --out of "
                "`twins run`"
            )
        return cls.parse(file.read_bytes(), file)

    def text(self) -> str:
        """The content of `manifest.json`."""
        return TypeAdapter(Manifest).dump_json(self, indent=1).decode()


def robot_digest(profile: Profile) -> str:
    """The SHA-256 of a robot's profile and URDF, wherever they lie."""
    described = profile.model_dump_json(exclude={"urdf"}, exclude_defaults=True).encode()
    return hashlib.sha256(described + profile.urdf_path.read_bytes()).hexdigest()
