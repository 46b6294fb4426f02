"""An agent's name as it is typed, and as it stands in folders and topics."""

import re

from ros2_twins.errors import UnknownNameError

_PLAIN = r"[A-Za-z][\w.-]*"
_DOTTED = r"_*[A-Za-z]\w*(\.[A-Za-z_]\w*)*"
_MAX_LENGTH = 100


def agent_name(typed: object) -> str:
    """A plain name in any letter case, or `module:Class`. Nothing is imported."""
    name = re.sub(r"\s*:\s*", ":", typed.strip()) if isinstance(typed, str) else ""
    if len(name) <= _MAX_LENGTH and not re.search(r"\.py(:|$)", name):
        if re.fullmatch(_PLAIN, name, re.ASCII):
            return name.lower()
        if re.fullmatch(f"{_DOTTED}:{_DOTTED}", name, re.ASCII):
            return name
    valid = "a name such as bayes", "or module:Class with no folder, no .py and no space"
    raise UnknownNameError("agent", str(typed)[:_MAX_LENGTH], valid)


def slug(agent: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", agent).strip("_")
