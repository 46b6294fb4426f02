"""Chooses the definition with which `rosbags` decodes each topic."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ros2_twins.bags.extent import MAX_PARTS, TooManyPartsError, without_spare_bytes
from ros2_twins.bags.storage import BagError, Topic
from ros2_twins.bags.writer import standard_definition, standard_types

JOINT_STATE = "sensor_msgs/msg/JointState"
MAX_JOINTS = 1000
Types = dict[str, Any]
_MAX_DEFINITION_BYTES = 2**20
_SMALL_BYTES = 2**20  # a larger message is measured before it is decoded
_UNFIT = (SerdeError, IndexError, OverflowError, AssertionError)
_FIX = "give its .msg files with --msg"


class Decoder:
    """Tries the user's definition, the bag's and the standard ones, until one fits a message.

    From then on that one alone is used, so a damaged message is never read as another type.
    """

    def __init__(self, topic: Topic, users: Types) -> None:
        self.topic = topic
        self.store: Typestore | None = None
        self.type = topic.type.replace("/", "/msg/") if topic.type.count("/") == 1 else topic.type
        self._users = users
        self._stores: list[Typestore] | None = None
        self._too_large = False

    def __call__(self, data: bytes) -> Any:
        """The message, or None if the bytes are not one."""
        if self.store:
            return self._decode(self.store, data)
        for store in self._candidates() if self._stores is None else self._stores:
            if (message := self._decode(store, data)) is not None:
                self.store = store
                return message
        if self._stores is None:
            self._stores = list(self._candidates())
        return None

    @property
    def undefined(self) -> bool:
        return self._stores == []

    @property
    def as_declared(self) -> bool:
        """Whether the definition in use is the bag's, which may be absent or wrong."""
        own = _parse(self.type, self.topic.encoding, self.topic.definition)
        used: Types = self.store.fielddefs if self.store else own
        return bool(own) and all(list(v[1]) == list((own | used)[k][1]) for k, v in own.items())

    @property
    def problem(self) -> str:
        """Why a message gave None."""
        if self.topic.serialisation != "cdr":
            return f"they are serialised as {self.topic.serialisation!r}, and only 'cdr' is read"
        if self._too_large:
            return f"they are over the limit of {MAX_PARTS:,} strings and inner messages"
        if self.store:
            return f"they are not whole {self.type} messages"
        if not self.undefined:
            return f"they do not fit the definition of {self.type}; {_FIX}"
        if self.topic.definition:
            return f"the bag's definition of {self.type} cannot be parsed, or is incomplete"
        return f"the bag does not define {self.type or 'their type'}; {_FIX}"

    def _candidates(self) -> Iterator[Typestore]:
        topic, name, standard = self.topic, self.type, standard_types()
        if topic.serialisation != "cdr":
            return
        if name in self._users and (store := _store(name, self._users)):
            yield store
        if name in standard.fielddefs and topic.definition == standard_definition(name):
            yield standard
            return
        own = _parse(name, topic.encoding, topic.definition)
        if name in own and (store := _store(name, self._users | own)):
            yield store
        if name in standard.fielddefs:
            yield standard
        # A bag with no definitions is older than Iron, and a few types have changed since.
        yield from (store for store in _older() if name in store.fielddefs)

    def _decode(self, store: Typestore, data: bytes) -> Any:
        if len(data) <= _SMALL_BYTES:
            try:
                return store.deserialize_cdr(data, self.type)
            except _UNFIT:
                pass
        try:
            whole = without_spare_bytes(store, self.type, data)
            return store.deserialize_cdr(whole, self.type) if whole else None
        except TooManyPartsError:
            self._too_large = True
        except _UNFIT:
            pass
        return None


def check_joints(topic: str, count: int) -> None:
    """Raise `BagError` if a topic of joint states names `count` joints, and that is too many."""
    if count > MAX_JOINTS:
        raise BagError(
            f"{topic} names more than the limit of {MAX_JOINTS:,} joints; export the other topics, "
            "and read this one with ros2_twins.bags.read_messages"
        )


def users_types(paths: Sequence[Path]) -> Types:
    """Definitions from .msg files, or from folders that hold them, as PACKAGE/msg/NAME.msg."""
    types: Types = {}
    for path in paths:
        files = sorted(path.rglob("*.msg")) if path.is_dir() else [path]
        if not files or not path.exists() or files[0].suffix != ".msg":
            raise BagError(f"{path} is no .msg file, and holds none; give a package's folder")
        for file in files:
            folder = file.absolute().parent
            name = f"{(folder.parent if folder.name == 'msg' else folder).name}/msg/{file.stem}"
            if not (found := _parse(name, "ros2msg", file.read_bytes())):
                raise BagError(
                    f"{file} cannot be parsed as {name}; check its text, and that it lies in "
                    "PACKAGE/msg/"
                )
            types |= found
    return types


@cache
def _older() -> tuple[Typestore, ...]:
    return get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS2_FOXY)


@lru_cache(maxsize=256)
def _parse(name: str, encoding: str, definition: bytes) -> Types:
    if not encoding or len(definition) > _MAX_DEFINITION_BYTES:
        return {}
    text = definition.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    with suppress(Exception):  # the parsers have no one kind of error
        if encoding == "ros2msg":
            return dict(get_types_from_msg(text, name))
        if encoding in ("ros2idl", "omgidl"):
            parts = filter(str.strip, re.split(r"={80}\nIDL: .*\n", text))
            return {k: v for part in parts for k, v in get_types_from_idl(part).items()}
    return {}


def _store(name: str, types: Types) -> Typestore | None:
    """A store for this type alone, so that two versions of a type never clash."""
    standard: Types = standard_types().fielddefs
    needed: Types = {}

    def add(name: str) -> None:
        definition = types.get(name) or standard[name]
        for _, (node, detail) in definition[1]:
            if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                node, detail = detail[0]
            if node == Nodetype.NAME and detail not in needed:
                add(detail)
        needed[name] = definition

    with suppress(Exception):  # a part that is undefined, endless, or beyond rosbags
        add(name)
        if all(k in standard and list(v[1]) == list(standard[k][1]) for k, v in needed.items()):
            return standard_types()
        store = get_typestore(Stores.EMPTY)
        store.register(needed)
        store.get_msgdef(name)
        return store
    return None
