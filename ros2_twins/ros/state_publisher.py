"""Runs a `robot_state_publisher` that shares no topic with the one of a robot's driver."""

import json
import shutil
import subprocess
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_prefix

_NAME = "robot_state_publisher"


def start_state_publisher(urdf: str, namespace: str) -> "subprocess.Popen[bytes] | None":
    """Its process, or None if it is not installed. All its topics are in `namespace`."""
    try:
        program = Path(get_package_prefix(_NAME), "lib", _NAME, _NAME)
    except (PackageNotFoundError, OSError):
        return None
    # With this the kernel ends it, even if we are killed.
    tether = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
    arguments = ["--ros-args", "--log-level", "warn", "-r", f"__ns:={namespace}"]
    arguments += ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static", "-p", "ignore_timestamp:=true"]
    arguments += ["-p", f"robot_description:={json.dumps(urdf, ensure_ascii=False)}"]
    return subprocess.Popen([*tether, program, *arguments]) if program.is_file() else None
