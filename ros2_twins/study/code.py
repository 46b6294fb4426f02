"""What identifies the software that runs a study, wherever and however it was installed."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from ros2_twins import shipped

_PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARIES = ("numpy", "scipy", "pybullet", "opencv-python-headless", "torch")


@cache
def code_digest() -> str:
    """The SHA-256 of the package's source, templates and scenes. Line endings do not count."""
    files = {
        path.relative_to(root).as_posix(): path
        for root, pattern in (
            (_PACKAGE, "**/*.py"),
            (_PACKAGE, "report/templates/*.*"),
            (shipped.ROOT, "sim/*.urdf"),
        )
        for path in root.glob(pattern)
    }
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(f"{name}\0{files[name].read_text('utf-8')}\0".encode())
    return digest.hexdigest()


def library_versions() -> dict[str, str]:
    """Of those installed libraries that can change the last bits of a record or an answer."""
    versions = {}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
