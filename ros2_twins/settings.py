"""Reading the YAML files that users write, with errors that name the key and the valid values."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ros2_twins.errors import TwinsError

MAX_BYTES = 100_000


class Section(BaseModel):
    """A mapping in a user's file. Keys match in any letter case, and unknown ones are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        cleaned = {}
        for typed, value in data.items():
            key = str(typed).strip().lower()
            if key not in cls.model_fields:
                valid = ", ".join(cls.model_fields)
                raise ValueError(f"unknown key {typed!r}; valid keys: {valid}")
            if key in cleaned:
                raise ValueError(f"the key {key!r} is given twice; keep one")
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number, not {str(value).lower()}")
            cleaned[key] = value
        return cleaned


S = TypeVar("S", bound=Section)


def only_format(known: int) -> AfterValidator:
    def check(number: int) -> int:
        if number != known:
            raise ValueError(f"this version of ros2_twins reads format {known}, not {number}")
        return number

    return AfterValidator(check)


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise TwinsError(f"{path} is over {MAX_BYTES // 1000} kB, too large for a settings file")
    try:
        data = YAML(typ="safe", pure=True).load(path.read_bytes())
    except (YAMLError, ValueError, RecursionError) as error:
        cause = str(error).split("\n\nTo suppress")[0].replace('in "<byte string>", ', "at ")
        # A no-break space comes with text pasted from a page, and looks like any other.
        pasted = "\N{NO-BREAK SPACE}".encode() in path.read_bytes()
        fix = "\nit holds no-break spaces; replace them with plain ones" if pasted else ""
        raise TwinsError(f"{path} is not valid YAML in UTF-8: {cause.strip()}{fix}") from None
    if not isinstance(data, dict):
        raise TwinsError(f"{path} must hold lines of the form `key: value`")
    return data


def validate(model: type[S], data: dict[str, Any], source: object) -> S:
    """Build `model`, or raise one error that lists every key at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"]))
            message = problem["msg"].removeprefix("Value error, ")
            if (
                problem["type"] == "too_short"
                and len(problem["input"]) >= problem["ctx"]["min_length"]
            ):
                continue  # only an echo of an item's own error
            if problem["type"] != "value_error" and isinstance(problem["input"], str | int | float):
                message += f", not {problem['input']!r}"
            lines.append(f"{key}: {message}" if key else message)
        raise TwinsError(f"{source}: " + "\n  ".join(lines)) from None
