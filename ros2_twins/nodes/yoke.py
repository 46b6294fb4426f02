"""The `yoke` node: writes each stream to its bag, and only then passes it on to the twins."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import Image, JointState

from ros2_twins.bags import messages as m
from ros2_twins.bags import raw
from ros2_twins.bags.resume import ResumedBag
from ros2_twins.bags.writer import BagWriter
from ros2_twins.graph import wires
from ros2_twins.graph.topics import FAULTED
from ros2_twins.nodes import qos
from ros2_twins.nodes.base import TwinsNode
from ros2_twins.nodes.feed import Feed
from ros2_twins.nodes.twin_link import NO_COMMANDS, TwinLink
from ros2_twins.nodes.wire import Receiver, Sender
from ros2_twins.protocol.conditions import streams_of
from ros2_twins.protocol.truth import Truth
from ros2_twins.trial import Facts

_SENSOR_WAIT_S = 30


class YokeNode(TwinsNode):
    def __init__(self) -> None:
        super().__init__("yoke")
        agents = self.parameter("agents", "", "The study's agents, separated by commas.")
        controls = self.parameter("controls", "", "The study's controls, separated by commas.")
        examined = self.parameter("examined", "", "The twins with an exam, separated by commas.")
        ablations = self.parameter("ablations", "", "The study's ablations, separated by commas.")
        joints = self.parameter("joints", "", "The arm's joints, separated by commas.")
        sensor_bag = self.parameter("sensor_bag", "", "A new folder for every sensor message.")
        self._joint_names = joints.split(",")
        self._sensor_bag = self._record_sensors(Path(sensor_bag)) if sensor_bag else None
        self._bags: dict[str, ResumedBag] = {}
        lists = _names(agents), _names(controls), _names(examined), _names(ablations)
        self._streams = streams_of(*lists) if agents else ()
        if not self._streams:
            return
        self._in = Receiver(self, "the experiment", wires.to_yoke(self._streams))
        self._out = Sender(self, wires.REPLY)
        self._feed = Feed(self, FAULTED)
        self._links = {
            wires.stream_prefix(stream): [
                TwinLink(self, agent, condition, role.tags)
                for agent in stream.agents
                for condition, role in stream.condition.twins.items()
            ]
            for stream in self._streams
        }

    def run(self) -> None:
        if not self._streams:
            super().run()
        while self._streams:
            topic, message = self._in.receive()
            root, stream, name = topic.split("/", 2)
            self._follow(f"{root}/{stream}", name, message)

    def close(self) -> None:
        for bag in self._bags.values():
            bag.writer.flush()
        if self._sensor_bag:
            self._sensor_bag.seal()

    def _follow(self, stream: str, name: str, message: Any) -> None:
        if name == "bag":
            order = m.from_text(wires.BagOrder, message)
            if order.action == "open":
                self._bags[stream] = ResumedBag(Path(order.folder))
            else:
                self._bags.pop(stream).writer.seal()
        elif name == "window":
            self._keep_raw(self._bags[stream].writer, m.from_text(wires.Window, message))
        elif name == "query":
            self._query(stream, message)
        else:
            self._store_and_forward(stream, m.PREFIX + name, message)

    def _store_and_forward(self, stream: str, topic: str, message: Any) -> None:
        bag = self._bags[stream]
        if bag.write(topic, message, self.now_ns()) and topic in (m.RECORD, m.ENDING):
            bag.writer.flush(to_disk=True)  # No twin may learn from a trial that a crash can lose.
        if topic == m.FACTS:
            self._facts = m.from_text(Facts, message)
        for link in self._links[stream]:
            if topic == m.TRUTH:
                link.begin(self._facts, m.from_text(Truth, message))
            link.forward(topic, message)

    def _query(self, stream: str, commands: Any) -> None:
        """The first twin is asked. Every twin must answer, so that none falls behind."""
        links, bag = self._links[stream], self._bags.get(stream)
        for link in links:
            link.ask(commands if link is links[0] else NO_COMMANDS)

        def keep(topic: str, message: Any) -> None:
            assert bag is not None  # twins have ended before their bag is sealed
            bag.writer.write(topic, message, self.now_ns())

        replies = [link.collect(keep) for link in links]
        self._out.send("yoke/reply", replies[0] if replies else NO_COMMANDS)

    def _keep_raw(self, bag: BagWriter, window: wires.Window) -> None:
        feed, start_ns = self._feed, window.start_ns
        if window.kind == "view":
            self.require(lambda: feed.frames.reaches(start_ns), _SENSOR_WAIT_S, "the camera")
            raw.write_frames(bag, feed.frames.view(start_ns), start_ns)
        else:
            self.require(lambda: not feed.behind(start_ns), _SENSOR_WAIT_S, "the sensors")
            raw.write_sensed(bag, feed.stroke(start_ns), self._joint_names, start_ns)

    def _record_sensors(self, folder: Path) -> BagWriter:
        bag = BagWriter(folder, compressed=False)  # zstd on camera noise would fill a core
        lock = threading.Lock()

        def store(topic: str, kind: str, data: bytes) -> None:
            with lock:
                bag.write_serialised(topic, kind, data, self.now_ns())

        for ros_type, kind, topic, profile in (
            (Image, "sensor_msgs/msg/Image", FAULTED.image, qos.FRAMES),
            (JointState, "sensor_msgs/msg/JointState", FAULTED.joints, qos.SAMPLES),
            (WrenchStamped, "geometry_msgs/msg/WrenchStamped", FAULTED.wrench, qos.SAMPLES),
        ):
            callback = partial(store, self.resolve_topic_name(topic), kind)
            self.pump(ros_type, topic, callback, profile)
        return bag


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(",")))
