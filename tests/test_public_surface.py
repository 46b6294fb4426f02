"""What programs may rely on. `public_surface.txt` only ever gains lines."""

import inspect
from enum import EnumType
from importlib import import_module
from pathlib import Path
from typing import get_args

from pydantic import BaseModel
from typer.main import get_command

import ros2_twins
from ros2_twins.cli import app
from ros2_twins.robot.profile import Profile
from ros2_twins.ros.launch_arguments import ARGUMENTS
from ros2_twins.study.file import Study

PACKAGE = Path(ros2_twins.__file__).parent
PROMISED = set(Path(__file__).with_name("public_surface.txt").read_text().splitlines())


def arguments(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        by_place = parameter.kind is not parameter.KEYWORD_ONLY
        plain = isinstance(parameter.default, int | float | str | None)
        default = "" if parameter.default is parameter.empty else "=..."
        default = f"={parameter.default!r}" if plain else default
        if parameter.name != "self":
            yield f"{name}({parameter.name}{default}){f' in place {place}' * by_place}"


def python(name, value):
    yield name
    if inspect.isfunction(value):
        yield from arguments(name, value)
    elif isinstance(value, EnumType):
        yield from (f"{name}.{member.name} = {member.value}" for member in value)
    elif inspect.isclass(value):
        for base in (base for base in value.__mro__ if base.__module__.startswith("ros2_twins")):
            for member in {*vars(base), *inspect.get_annotations(base)}:
                if not member.startswith("_"):
                    yield from python(f"{name}.{member}", vars(base).get(member))


def modules():
    for path in PACKAGE.rglob("*.py"):
        if "\n__all__ = " in path.read_text():
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            module = import_module(".".join(parts).removesuffix(".__init__"))
            for name in module.__all__:
                yield from python(f"{module.__name__}.{name}", getattr(module, name))


def commands(name, command):
    for place, parameter in enumerate(command.params):
        flags = [flag for flag in parameter.opts if flag.startswith("-")]
        yield f"{name} {flags[0] if flags else f'argument {place}'}"
    for child, own in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {child}", own)


def keys(name, kind):
    if inspect.isclass(kind) and issubclass(kind, BaseModel):
        for key, field in kind.model_fields.items():
            yield f"{name} {key}"
            yield from keys(f"{name} {key}", field.annotation)
    for part in get_args(kind):
        yield from keys(name, part)


def offered():
    launches = (f"{file}.launch.py {key}:=" for file, own in ARGUMENTS.items() for key in own)
    files = *keys("study", Study), *keys("robot", Profile)
    return {*modules(), *commands("twins", get_command(app)), *launches, *files}


def test_all_that_was_promised_is_still_offered():
    assert sorted(PROMISED - offered()) == []


def test_nothing_is_offered_by_accident():
    assert sorted(offered() - PROMISED) == []
