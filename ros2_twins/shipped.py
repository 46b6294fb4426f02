"""Where the files that ship with the package are: URDFs, scenes, studies and robot profiles."""

from pathlib import Path

from ros2_twins.errors import TwinsError

_PACKAGE = Path(__file__).resolve().parent
ROOT = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parent
"""Inside the package once installed; the top of the checkout in an editable install."""


def find_config(name_or_path: str | Path, what: str, folder: str) -> Path:
    """A user's file, or else the shipped `config/<folder>/<name>.yaml`."""
    if Path(name_or_path).is_file():
        return Path(name_or_path)
    shipped = {path.stem: path for path in sorted((ROOT / "config" / folder).glob("*.yaml"))}
    if str(name_or_path).lower() not in shipped:
        raise TwinsError(
            f"{name_or_path} is neither a file nor a shipped {what}; "
            f"give the path of a YAML file, or one of: {', '.join(shipped)}"
        )
    return shipped[str(name_or_path).lower()]
