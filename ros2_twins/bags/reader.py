"""The one reader: decoded messages of any ROS 2 bag, with every checksum verified."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ros2_twins.bags.definitions import Decoder, users_types
from ros2_twins.bags.metadata import LOSSES
from ros2_twins.bags.source import Source
from ros2_twins.bags.storage import BagError, Loss, Topic, Wanted


def read_messages(
    bag: Path, wanted: Callable[[str], bool], losses: list[Loss] | None = None
) -> Iterator[tuple[str, Any]]:
    """Yield (topic, message) for the wanted topics of a bag folder or a single file.

    Damage raises `BagError`, or `CutShortError` once the whole chunks of a cut file are read.
    Given `losses`, it is added there instead, and reading goes on with whatever is whole.
    """
    for _, decoder, message in Reader(Path(bag), losses).messages(wanted):
        yield decoder.topic.name, message


class Reader(Source):
    """One pass over a bag. `msg` names the user's .msg files, or folders of them."""

    def __init__(
        self, bag: Path, losses: list[Loss] | None = None, msg: Sequence[Path] = ()
    ) -> None:
        super().__init__(bag, losses)
        self._msg, self._users = msg, users_types(msg)
        self._decoders: dict[Topic, Decoder] = {}

    def again(self) -> "Reader":
        """For a second pass, whose losses the first has stated."""
        reader = Reader(self.bag, [], self._msg)
        reader.progress = self.progress
        return reader

    def repairs(self) -> list[str]:
        """A caution if the bag is the repaired copy of a damaged one."""
        lost = self.folder.earlier_losses()
        more = f" (and {len(lost) - 1} more, in {LOSSES})" if len(lost) > 1 else ""
        return [f"This is a repaired copy. {first}{more}." for first in lost[:1]]

    def decoder(self, topic: Topic) -> Decoder:
        return self._decoders.get(topic) or self._decoders.setdefault(
            topic, Decoder(topic, self._users)
        )

    def messages(self, wanted: Wanted) -> Iterator[tuple[int, Decoder, Any]]:
        """Yield the receive time in ns, the topic's decoder and the message."""
        failed: Counter[Decoder] = Counter()
        for time_ns, topic, data, _, _ in self.stored(wanted):
            decoder = self.decoder(topic)
            if (message := decoder(data)) is not None:
                yield time_ns, decoder, message
                continue
            failed[decoder] += 1
            # A type with no definition costs only its topic, so the others are read first.
            if self.losses is None and not decoder.undefined:
                what = f"some messages of {topic.name} cannot be decoded: {decoder.problem}"
                raise BagError(f"{self.bag} is damaged ({what})")
        for decoder, count in failed.items():
            what = f"has {count} messages of {decoder.topic.name} that cannot be decoded"
            self.lose(Loss(self.bag, f"{what}: {decoder.problem}"))
