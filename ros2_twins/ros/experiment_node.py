"""The two nodes that drive the arm: `experiment` and `calibration`."""

import time
from pathlib import Path

from std_msgs.msg import Empty, String

from ros2_twins.errors import TwinsError, UnknownNameError, explain
from ros2_twins.keys import Keys
from ros2_twins.protocol.refits import Refits
from ros2_twins.protocol.run_watcher import RunWatcher
from ros2_twins.protocol.runner import Runner, TrialRunner
from ros2_twins.protocol.status import Board
from ros2_twins.robot.profile import load_profile
from ros2_twins.ros import qos, topics
from ros2_twins.ros.graphs import Mode
from ros2_twins.ros.link import RemoteYoke
from ros2_twins.ros.node import Health, LeadNode, Stopped
from ros2_twins.ros.remote_rig import RemoteArm, lockstep_rig, real_time_rig
from ros2_twins.ros.run_address import RunAddress
from ros2_twins.study.anchor import draw_anchor, part_check, record_anchor, simulator_for
from ros2_twins.study.calibration.measure import calibrate, on_each_change
from ros2_twins.study.folder import RunFolder
from ros2_twins.study.loading import load_study
from ros2_twins.study.manifest import with_parts
from ros2_twins.study.startup import check_study

_PROGRESS_EVERY_S = 60


class RigNode(LeadNode):
    """A node that has a study, a robot, and the graph as its `rig`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.station = self._only_station()
        anchors = self.parameter("anchors", -1, "Anchors a family; -1 keeps the study's.")
        seed = self.parameter("seed", -1, "The study's seed; -1 keeps the study's.")
        self.study = load_study(
            self.parameter("study", "quickstart", "A study file or a shipped name."),
            anchors=None if anchors < 0 else anchors,
            seed=None if seed < 0 else seed,
            robot=self.parameter("robot", "", "A robot profile; empty keeps the study's.") or None,
        )
        self.profile = load_profile(self.study.robot)
        mode = self.parameter("mode", str(Mode.HARDWARE), f"One of {', '.join(Mode)}.")
        if mode not in list(Mode):
            raise UnknownNameError("mode", mode, Mode)
        self.mode = Mode(mode)
        self.resets = self.parameter("resets", True, "Whether the stations return to rest.")
        self.board = Board(
            self.sender(topics.STATUS, qos.LATCHED, needed=False),
            simulated=self.mode is not Mode.HARDWARE,
            force_limit_n=self.profile.limits.force_n,
        )
        self.address = RunAddress.of(self, self.board.status)
        self.console_command = self.address.command()
        self.arm = RemoteArm(self, self.board.waiting, lockstep=self.mode is Mode.LOCKSTEP)
        self.study = with_parts(self.study, self.profile, self.mode.rig)
        if self.mode is Mode.LOCKSTEP:
            self.rig = lockstep_rig(self, self.arm)
        else:
            table = self.profile, self.study.inventory
            self.rig = real_time_rig(self, self.arm, *table, resets=self.resets, only=self.station)
        self._keepalive = self.publisher(Empty, topics.ARM_KEEPALIVE, qos.EVENTS)

    def await_graph(self) -> None:
        """Also refuse to take the simulator for a robot."""
        self.get_logger().info(f"To follow this run in another terminal: {self.console_command}")
        super().await_graph()
        if self.mode is Mode.HARDWARE and any(n.endswith("/tabletop_sim") for n in self.beats):
            raise TwinsError(
                "a tabletop_sim is running, and its data would be recorded as a robot's; end it, "
                "or use rehearsal.launch.py"
            )

    def beat(self) -> None:
        """Also tell the arm that the node which gives its orders is alive."""
        super().beat()
        self._keepalive.publish(Empty())

    def close(self) -> None:
        """Disable the arm."""
        self.arm.disable_at_once()

    def _only_station(self) -> int | None:
        return None


class CalibrationNode(RigNode):
    """Measures the table's oracles, and exits."""

    def __init__(self) -> None:
        super().__init__("calibration")
        self._out = Path(self.parameter("out", "calibration.json", "The file to write or finish."))
        self._again = self.parameter("again", False, "Whether to replace that station's records.")

    def run(self) -> None:
        """Measure what the file still lacks."""
        self.await_graph()
        self.rig.stations.prepare()
        study, profile = self.study, self.profile
        keys = Keys(study.seed, "calibration")
        log, perception = self.get_logger(), simulator_for(study, profile).perception
        watcher, say = (
            RunWatcher(self.board, 0, 1, log.warning, log.error),
            on_each_change(log.info),
        )

        def progress(done: int, total: int, text: str) -> None:
            self.board.progress(done, total, f"Calibration: {text}")
            say(done, total, text)

        runner: Runner
        runner = on_rig = TrialRunner(self.rig, perception, keys, study.repeats, watcher.note)
        if table := self.rig.table:
            runner = Refits(on_rig, table, keys, study.inventory, only=self.station)
        where = self.mode.rig, self._out
        calibrate(runner, study, profile, *where, progress, station=self.station, again=self._again)
        on_rig.finish()
        self.board.finish("The calibration is measured. Its verdict is in the other terminal.")

    def _only_station(self) -> int | None:
        station = self.parameter("station", -1, "The one station to measure; -1 is the table.")
        return None if station == -1 else station


class ExperimentNode(RigNode):
    """Runs a study, analyses it and exits."""

    def __init__(self) -> None:
        super().__init__("experiment")
        if not (out := self.parameter("out", "", "The run's folder.")):
            raise TwinsError("out: give the run's folder")
        self._checked = check_study(
            self.get_parameter("study").value,
            Path(out).resolve(),
            anchors=self.study.anchors,
            seed=self.study.seed,
            robot=self.study.robot,
            rig=self.mode.rig,
            calibration=self.parameter("calibration", "", "The file of `twins calibrate oracles`."),
            deviate=self.parameter("deviate", "", "The reason to depart from the study's lock."),
            resets=self.resets,
        )
        self._yoke = RemoteYoke(self.link(topics.STREAM_EVENTS, topics.STREAM_REPLIES, "the yoke"))
        self._announce = self.publisher(String, topics.MANIFEST, qos.LATCHED, needed=False)
        self._logged_s = time.monotonic()

    def health(self) -> Health:
        """How far the run has come."""
        return Health(message=self.board.status.text)

    def watch(self) -> None:
        """Also log the progress now and then, unless that would push a prompt off the screen."""
        super().watch()
        status = self.board.status
        if status.total and time.monotonic() - self._logged_s > _PROGRESS_EVERY_S:
            self._logged_s = time.monotonic()
            if not status.waiting:
                self.get_logger().info(f"{status.text}; {status.done / status.total:.0%} is done")

    def run(self) -> None:
        """Record the anchors that the folder still lacks, and print the results."""
        with self._checked.folder() as folder:
            # With this, a plain recording of the graph is enough to analyse the run.
            self._announce.publish(String(data=folder.manifest.text()))
            self.address.leave_in(folder.path)
            self.console_command = self.address.command(folder.path)
            kept = "Every finished trial is kept; launch the same command again to resume."
            try:
                self.await_graph()
                self._record(folder)
                self.arm.disable()
                self.board.finish("Every anchor is recorded.")
            except Stopped:
                self.get_logger().info(f"Stopped. {kept}")
                self.board.finish(f"Stopped. {kept}")
                raise
            except (TwinsError, OSError) as error:
                self.board.finish(text := f"{explain(error)}. {kept}")
                raise TwinsError(text) from None
            from ros2_twins.runs import Run, add_counterpart

            Run(folder).analyze(jobs=1, quiet=True).show()
            add_counterpart(folder, self.stopping.is_set, self.get_logger().info)

    def _record(self, folder: RunFolder) -> None:
        study, checked, log = folder.study, self._checked, self.get_logger()
        check = part_check(study, self.profile, checked.calibration)
        if folder.unfinished():
            self.rig.stations.prepare()
        for assignment in folder.unfinished():
            anchors = len(folder.finished()), len(folder.manifest.assignments)
            watcher = RunWatcher(self.board, *anchors, log.warning, log.error)
            watcher.progress(0.0, "drawing its world")
            bags, links = folder.recording(assignment), (self.rig, self._yoke)
            drawn = draw_anchor(study, self.profile, assignment, checked.calibration)
            record_anchor(study, self.profile, assignment, drawn, *links, bags, watcher, check)
            checked.agents.require_unchanged()
            folder.commit(assignment, bags)
            watcher.progress(1.0, "recorded")
            log.info(watcher.summary())
