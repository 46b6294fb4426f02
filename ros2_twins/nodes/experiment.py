"""The `experiment` node: runs a study over the graph, analyses it and exits."""

import time
from functools import partial
from pathlib import Path

from std_msgs.msg import String

from ros2_twins.agents.policies import POLICIES
from ros2_twins.bags.resume import read_past
from ros2_twins.bags.stream import StreamWriter
from ros2_twins.errors import TwinsError
from ros2_twins.graph import topics, wires
from ros2_twins.graph.description import Mode
from ros2_twins.nodes import qos
from ros2_twins.nodes.base import Health, Stopped
from ros2_twins.nodes.lead import LeadNode
from ros2_twins.nodes.stream_link import RecordedRig, StreamLink
from ros2_twins.nodes.wire import Receiver, Sender
from ros2_twins.protocol.conditions import Stream
from ros2_twins.protocol.course import Course
from ros2_twins.protocol.experiment import Live
from ros2_twins.protocol.truth import Assignment
from ros2_twins.study.anchor import draw_anchor
from ros2_twins.study.folder import RunFolder, bag_name
from ros2_twins.study.startup import check_study

_PROGRESS_EVERY_S = 20


class ExperimentNode(LeadNode):
    def __init__(self) -> None:
        super().__init__("experiment")
        if not (out := self.parameter("out", "", "The run's folder.")):
            raise TwinsError("out: give the run's folder")
        self._out = Path(out).resolve()
        reason = self.parameter("deviate", "", "The reason to depart from the study's lock.")
        self._checked = check_study(
            self.get_parameter("study").value,
            self._out,
            anchors=self.study.anchors,
            seed=self.study.seed,
            robot=self.study.robot,
            rig=self.mode.rig,
            calibration=self.parameter("calibration", "", "The file of `twins calibrate oracles`."),
            deviate=reason,
        )
        self.study, self._calibration = self._checked.study, self._checked.calibration
        self._streams = self.study.streams()
        self._sender = Sender(self, wires.to_yoke(self._streams))
        self._replies = Receiver(self, "the yoke", wires.REPLY)
        self._announce = self.publisher(String, topics.MANIFEST, qos.LATCHED, needed=False)
        self._progress, self._logged_s = "starting", time.monotonic()

    def health(self) -> Health:
        return Health(message=self._progress)

    def run(self) -> None:
        from ros2_twins.report.publish import publish
        from ros2_twins.report.terminal import print_results

        with self._checked.folder() as folder:
            # With this, a plain recording of the graph is enough to analyse the run.
            self._announce.publish(String(data=(self._out / "manifest.json").read_text("utf-8")))
            kept = "Every finished trial is kept; launch the same command again to resume."
            try:
                self.await_graph()
                for assignment in folder.unfinished():
                    self._anchor(folder, assignment)
                self.rig.arm.order("park")
                self.rig.arm.order("disable")
            except Stopped:
                self.get_logger().info(f"Stopped. {kept}")
                raise
            except (TwinsError, OSError) as error:
                raise TwinsError(f"{error}. {kept}") from None
            print_results(publish(folder))

    def _anchor(self, folder: RunFolder, assignment: Assignment) -> None:
        study, facts = self.study, self.study.facts()
        truth, oracles = draw_anchor(study, self.profile, assignment, self._calibration)
        course = Course(
            facts, truth, oracles, study.trials, POLICIES[study.policy], study.capabilities
        )
        self.rig.keys, recording = truth.keys, folder.recording(assignment)

        def began(stream: Stream, slot: int) -> None:
            part = ", adaptive probe" if stream.condition.forks else ""
            part += "" if stream.agents else ", battery"
            slots = study.trials.total(course.truth_for(stream))
            self._progress = f"{assignment.anchor}{part}: trial {slot + 1} of {slots}"
            if time.monotonic() - self._logged_s > _PROGRESS_EVERY_S:
                self._logged_s = time.monotonic()
                self.get_logger().info(self._progress)

        links, lives = [], {}
        for stream in self._streams:
            bag = recording / bag_name(assignment, stream)
            past = read_past(bag, facts)
            links.append(link := StreamLink(stream, self._sender, self._replies, facts, bag))
            writer = StreamWriter(
                link, stream.condition.name, facts, course.truth_for(stream), oracles
            )
            tolerance_mm = self.profile.table.reset_tolerance_mm
            keep_raw = self.mode is not Mode.LOCKSTEP or study.keeps_raw(assignment, stream)
            rig = RecordedRig(
                self.rig,
                link,
                past,
                partial(began, stream),
                tolerance_mm,
                keep_raw=keep_raw,
                later=course.later(stream),
            )
            lives[stream] = Live(stream.condition, [link], writer, rig)
        course.run(self.rig, lives)
        for link in links:
            link.seal()
        self._checked.agents.require_unchanged()
        folder.commit(assignment, recording)
        done = len(folder.manifest.assignments) - len(folder.unfinished())
        self.get_logger().info(f"Recorded anchor {done} of {len(folder.manifest.assignments)}")
