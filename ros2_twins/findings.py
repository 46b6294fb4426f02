"""What `twins doctor` and `twins check-agent` print."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One line. Unless it is `ok`, `text` gives the cause and then the fix."""

    level: Literal["ok", "warn", "FAIL"]
    check: str
    text: str

    @classmethod
    def of(cls, check: str, problem: str, otherwise: str) -> "Finding":
        """A failure if there is a `problem`, and else a pass that says `otherwise`."""
        return cls("FAIL", check, problem) if problem else cls("ok", check, otherwise)

    def __str__(self) -> str:
        return f"{self.level:<5}{self.check:<15}{self.text}"
