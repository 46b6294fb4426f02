"""Copies whatever is whole in a bag into a new, indexed and checksummed one."""

from contextlib import suppress
from pathlib import Path

from rosbags.typesys import TypesysError

from ros2_twins.bags.metadata import LOSSES
from ros2_twins.bags.outputs import staged
from ros2_twins.bags.reader import Reader
from ros2_twins.bags.storage import BagError, Topic, as_version_8
from ros2_twins.bags.writer import BagWriter, standard_types


def repair(reader: Reader, out: Path) -> int:
    """Returns the number of messages. Their bytes and times are unchanged."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BagError(f"{out} exists already; give --out a new folder")
    count, copies = 0, dict[Topic, Topic]()
    with staged(reader.bag, out) as folder:
        writer = BagWriter(folder)
        try:
            for time_ns, topic, data, sent_ns, sequence in reader.stored(lambda _: True):
                if topic not in copies:
                    copies[topic] = _described(reader, topic, data, copies)
                writer.copy((time_ns, copies[topic], data, sent_ns, sequence))
                count += 1
            if not count:
                damage = "".join(f"; {loss}" for loss in (reader.losses or ())[:3])
                raise BagError(f"{reader.bag} holds no whole message to copy{damage}")
            used = {topic.name for topic in copies}
            for topic in reader.topics:
                if topic.name not in used:
                    copies[topic] = _described(reader, topic, None, copies)
                    writer.declare(copies[topic])
            writer.seal()
        finally:
            writer.abandon()
        # The new checksums would otherwise vouch for a recording that was never whole.
        lost = [*reader.folder.earlier_losses(), *map(str, reader.losses or ())]
        if lost:
            (folder / LOSSES).write_text("\n".join(lost) + "\n", "utf-8", "replace")
    return count


def _described(
    reader: Reader, topic: Topic, data: bytes | None, known: dict[Topic, Topic]
) -> Topic:
    """Readers of MCAP expect a definition, which an old SQLite bag lacks or has wrong."""
    # Splits may differ in their publishers, and metadata.yaml has one entry a topic.
    for earlier, copy in known.items():
        if earlier[:5] == topic[:5]:
            return copy
    decoder, topic = reader.decoder(topic), topic._replace(qos=as_version_8(topic.qos))
    undecodable = data is not None and decoder(data) is None
    if undecodable or decoder.as_declared:
        return topic
    with suppress(TypesysError):
        text = (decoder.store or standard_types()).generate_msgdef(decoder.type, ros_version=2)[0]
        return topic._replace(encoding="ros2msg", definition=text.encode())
    return topic
