"""Reads a rosbag2 SQLite file in the order of writing, stepping over damaged pages."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ros2_twins.bags.storage import MAX_RECORD_BYTES, Loss, Stored, Topic, Wanted, lost_between
from ros2_twins.bags.unpacking import Allowance

_BATCH_BYTES = 2**20
_LAST_ID = 2**62
# SQLite's report of a damaged schema quotes its bytes, which need not be text.
_MALFORMED = (sqlite3.Error, UnicodeDecodeError)


def read_sqlite(
    path: Path, shown: Path, wanted: Wanted, topics: dict[Topic, None], allowance: Allowance
) -> Iterator[list[Stored] | Loss]:
    path = path.resolve()
    logs = [Path(f"{path}-{kind}") for kind in ("wal", "journal")]
    logs = [log for log in logs if log.is_file() and _in_use(log)]
    whole, cut = _whole_pages(path)
    with ExitStack() as stack:
        # "immutable" stops SQLite from writing beside the file, and also from seeing its logs.
        address = f"{path.as_uri()}?immutable=1"
        if logs or whole != path.stat().st_size:
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="twins-"))) / path.name
            for source in (path, *logs):
                shutil.copyfile(source, copy.with_name(source.name))
            os.truncate(copy, whole)  # SQLite would fill a part of a page with zeros
            address = copy.as_uri() + ("" if logs else "?immutable=1")
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        database.text_factory = lambda text: text.decode(errors="replace")
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
        try:
            database.execute("PRAGMA writable_schema = ON")  # lets a short file open
            database.execute("PRAGMA cell_size_check = ON")
            declared = _topics(database)
            database.execute("SELECT id, topic_id, timestamp, data FROM messages LIMIT 0")
        except _MALFORMED:
            why = "it ends too soon" if cut else "it has no readable table of topics and messages"
            yield Loss(shown, f"is damaged ({why}): {lost_between(None, None)}", cut)
            return
        topics.update(dict.fromkeys(declared.values()))
        why = "it ends too soon" if cut and not logs else ""
        if logs:
            why = f"its recorder never closed it, so it was read together with {logs[0].name}"
        yield from _Rows(database, shown, declared, wanted).batches(why, allowance)


def _in_use(log: Path) -> bool:
    with log.open("rb") as file:
        return any(file.read(8))


def _whole_pages(path: Path) -> tuple[int, bool]:
    """How many of the file's bytes are in whole pages, and whether it was longer once."""
    size = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(100)
    if len(header) < 100 or not header.startswith(b"SQLite format 3\0"):
        return size, len(header) < 100
    page = int.from_bytes(header[16:18])
    page = 65536 if page <= 1 else page
    return size - size % page, bool(size % page) or size < page * int.from_bytes(header[28:32])


def _topics(database: sqlite3.Connection) -> dict[int, Topic]:
    def rows(table: str) -> list[dict[str, Any]]:
        cursor = database.execute(f"SELECT * FROM {table}")
        return [dict(zip([c[0] for c in cursor.description], row, strict=True)) for row in cursor]

    def text(row: dict[str, Any], column: str) -> str:
        return str(row.get(column) or "")

    definitions: dict[str, dict[str, Any]] = {}
    with suppress(*_MALFORMED):  # there are none before Iron
        definitions = {text(row, "topic_type"): row for row in rows("message_definitions")}
    found = {}
    for row in rows("topics"):
        definition = definitions.get(text(row, "type"), {})
        found[row.get("id", -1)] = Topic(
            text(row, "name"), text(row, "type"), text(definition, "encoding"),
            text(definition, "encoded_message_definition").encode(),
            text(row, "serialization_format"), text(row, "offered_qos_profiles"),
            text(row, "type_description_hash"),
        )  # fmt: skip
    return found


class _Rows:
    def __init__(
        self, database: sqlite3.Connection, shown: Path, topics: dict[int, Topic], wanted: Wanted
    ) -> None:
        self.database, self.shown, self.topics = database, shown, topics
        self.chosen = {k: t for k, t in topics.items() if isinstance(k, int) and wanted(t.name)}
        self.query = (
            f"SELECT id, topic_id, timestamp, CASE WHEN topic_id IN "
            f"({', '.join(map(str, self.chosen))}) THEN data ELSE x'' END "
            # With "id > ?", SQLite would first visit that row, whose page may be the damaged one.
            "FROM messages WHERE id >= ? + 1 ORDER BY id"
        )

    def batches(self, why_cut: str, allowance: Allowance) -> Iterator[list[Stored] | Loss]:
        last_id, count, size, damaged = -1, 0, 0, False
        last_ns: int | None = None
        batch: list[Stored] = []
        rows: Any = None
        while True:
            with suppress(*_MALFORMED):
                for row in rows or self.database.execute(self.query, (last_id,)):
                    if not self._sound(row, last_id):
                        break
                    last_id, topic_id, last_ns, data = row
                    count += 1
                    allowance.count(1)
                    if topic := self.chosen.get(topic_id):
                        batch.append((row[2], topic, data, row[2], 0))
                        if (size := size + len(data) + 100) > _BATCH_BYTES:
                            yield batch
                            batch, size = [], 0
                else:
                    if not rows:
                        break
                    rows = None
                    continue
            # A cursor looks one row ahead, so the row before the damage is fetched on its own.
            if rows := self._after(last_id):
                continue
            yield batch
            batch, rows = [], self._beyond(last_id)
            if rows or not why_cut:
                lost = lost_between(last_ns, rows[0][2] if rows else None)
                yield Loss(self.shown, f"is damaged (some rows cannot be read): {lost}")
                damaged = True
            if not rows:
                break
        yield batch
        if why_cut:
            yield Loss(self.shown, f"is damaged ({why_cut}): {lost_between(last_ns, None)}", True)
        elif not damaged and (indexed := self._indexed()) != count:
            found = "its index cannot be read" if indexed is None else f"its index has {indexed}"
            yield Loss(self.shown, f"is damaged ({count} messages were read, and {found})")

    def _sound(self, row: Any, last_id: int) -> bool:
        return bool(
            last_id < row[0] < _LAST_ID
            and row[1] in self.topics
            and type(row[2]) is int
            and type(row[3]) is bytes
        )

    def _after(self, last_id: int) -> list[Any] | None:
        """The next row, in a list that is empty at the table's end. None if it is unreadable."""
        with suppress(*_MALFORMED):
            rows = self.database.execute(f"{self.query} LIMIT 1", (last_id,)).fetchall()
            return rows if all(self._sound(row, last_id) for row in rows) else None
        return None

    def _beyond(self, bad: int) -> list[Any] | None:
        """The first row past the damage: leap ever further, then close in by halves."""
        step = 1
        while (rows := self._after(bad + step)) is None:
            bad, step = bad + step, step + 1 + step // 8
            if bad + step > _LAST_ID:
                return None
        good = bad + step
        while good - bad > 1:
            middle = (good + bad) // 2
            if (nearer := self._after(middle)) is None:
                bad = middle
            else:
                good, rows = middle, nearer
        return rows

    def _indexed(self) -> int | None:
        with suppress(*_MALFORMED):
            return int(self.database.execute("SELECT count(*) FROM messages").fetchone()[0])
        return None
