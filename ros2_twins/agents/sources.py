"""Finds the files that make up a user's agent. It runs in the agent's own process.

They are the agent's modules, the user's other modules that those import anywhere in their source,
and the files that the agent reads. Libraries that are installed in Python's own folders are not.
"""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

_OURS = Path(__file__).resolve().parents[1]
_SYSTEM = ("dev", "etc", "lib", "lib64", "proc", "run", "sys", "usr")
_STANDARD = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")]


class SourceFinder:
    """Make it before the agent is imported, since from then on it notes each file that is opened.

    `module` is the one that the study names, and `folder` is the study's `agent_folder`.
    """

    def __init__(self, module: str, folder: str) -> None:
        self._module, self._folders = module, [Path(folder).resolve()] if folder else []
        self._earlier = set(sys.modules)
        self._read: set[str] = set()
        self._written: set[str] = set()
        sys.addaudithook(self._note)

    def files(self) -> list[tuple[str, str]]:
        """A name and a path for each file so far. The names do not depend on where they lie."""
        opened = {Path(path).resolve() for path in self._read - self._written}
        modules = self._modules()
        homes = (path.parents[name.count("/")].resolve() for name, path in modules.items())
        roots = [*self._folders, *homes]
        found = list(modules.items())
        known = {path.resolve() for path in modules.values()}
        for path in sorted(opened - known):
            root = next((root for root in roots if path.is_relative_to(root)), None)
            if self._is_data(path, root):
                found.append((path.relative_to(root).as_posix() if root else path.name, path))
        return [(name, str(path)) for name, path in found]

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
            (self._written if writes else self._read).add(path)

    def _modules(self) -> dict[str, Path]:
        """By their paths as a name implies them. The named module comes first."""
        found: dict[str, Path] = {}
        due, seen = [*sorted(set(sys.modules) - self._earlier), self._module], set()
        while due:
            if (name := due.pop()) in seen:
                continue
            seen.add(name)
            spec = _spec_of(name)
            if not (spec and spec.origin and spec.has_location):
                continue
            path = Path(spec.origin)
            if path.is_file() and (name == self._module or self._is_users(name, path.resolve())):
                parents = name.split(".")[: None if spec.submodule_search_locations else -1]
                found["/".join([*parents, path.name])] = path
                due += _imports(path, spec.parent or "")
        return found

    def _is_users(self, module: str, path: Path) -> bool:
        own = module.partition(".")[0] == self._module.partition(".")[0]
        return not path.is_relative_to(_OURS) and (own or not _is_installed(path))

    def _is_data(self, path: Path, root: Path | None) -> bool:
        """Hidden folders and the system's hold settings and caches, which differ by machine."""
        if path.suffix == ".pyc" or path.is_relative_to(_OURS) or not path.is_file():
            return False
        parts = path.relative_to(root).parts if root else path.parts[1:]
        if any(p.startswith(".") or p.endswith((".dist-info", ".egg-info")) for p in parts):
            return False
        if _is_installed(path):
            return root is not None and parts[0] == self._module.partition(".")[0]
        return root is not None or parts[0] not in _SYSTEM


def _is_installed(path: Path) -> bool:
    in_site = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_site or any(map(path.is_relative_to, _STANDARD))


def _spec_of(name: str) -> ModuleSpec | None:
    """Where a module is or would be found. Nothing is imported."""
    if name in sys.modules:
        spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
        return spec if isinstance(spec, ModuleSpec) and spec.name == name else None
    parent = name.rpartition(".")[0]
    with suppress(ImportError, KeyError, ValueError):
        if not parent:
            return find_spec(name)
        if (above := _spec_of(parent)) and above.submodule_search_locations:
            return PathFinder.find_spec(name, list(above.submodule_search_locations))
    return None


def _imports(path: Path, package: str) -> Iterator[str]:
    """Every name that may be a module in the file's imports, those inside functions included."""
    with suppress(SyntaxError, ValueError):  # a compiled module is hashed, and not read
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    names = [f"{base}.{alias.name}" for alias in node.names]
            for parts in (name.split(".") for name in names):
                yield from (".".join(parts[: i + 1]) for i in range(len(parts)))
