"""One anchor on any rig: the main line with A's rivals, the battery, then the adaptive probe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ros2_twins.agents.policies import Policy
from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.protocol.battery.plan import Sizes, draw_battery
from ros2_twins.protocol.conditions import BATTERY, Stream
from ros2_twins.protocol.experiment import Experiment
from ros2_twins.protocol.probe_stream import probe_stream
from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.protocol.runner import Runner
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.protocol.stream_run import StreamRun
from ros2_twins.protocol.truth import Oracles, Truth
from ros2_twins.trial import Facts


@dataclass(frozen=True)
class AnchorProtocol:
    """What happens in one anchor, and in which order. `policy` is the one by which A chooses."""

    facts: Facts
    truth: Truth
    oracles: Oracles
    budget: Budget
    policy: Policy
    sizes: Sizes = field(default_factory=Sizes)

    def truth_for(self, stream: Stream) -> Truth:
        """The truth that the stream's bag stores."""
        if stream.condition == BATTERY:
            return self._battery_truth
        return self._probe_truth if stream.condition.forks else self.truth

    def run(
        self, runner: Runner, streams: Sequence[Stream], begin: Callable[[Stream], StreamRun]
    ) -> None:
        """Run the streams to their ends. `begin` opens a stream's log and creates its twins.

        The main line has ended before a fork's first trial, so no probe can change it.
        """
        facts, truth = self.facts, self.truth
        line = {s: begin(s) for s in streams if not s.condition.forks and s.condition != BATTERY}
        for run in line.values():
            if run.condition.rival:
                run.policy = RIVALS[run.condition.rival](facts, truth, self.oracles)
        experiment = Experiment(runner, [*line.values()], self.policy, truth.keys)
        experiment.play(schedule(truth, facts, self.budget))
        battery = next((begin(s) for s in streams if s.condition == BATTERY), None)
        exam = self._record_exam(runner, battery) if battery else None
        experiment.close(probe_stream(truth, self.oracles, facts), exam)
        if forks := {s: begin(s) for s in streams if s.condition.forks}:
            probe = self._probe_truth
            for fork, run in forks.items():
                (parent,) = (s for s in line if s.hosts(fork.agents[0], fork.condition.forks))
                run.inherit(line[parent], probe.inherited)
            experiment = Experiment(runner, [*forks.values()], self.policy, truth.keys)
            experiment.run(schedule(probe, facts, self.budget), first_slot=probe.inherited)

    def _record_exam(self, runner: Runner, battery: StreamRun) -> Exam | None:
        """None if the rig failed in the battery."""
        truth = self._battery_truth
        battery.slot_offset = self.budget.total(self.truth)  # no noise of the main line's is used
        phases = schedule(truth, self.facts, self.budget)
        Experiment(runner, [battery], self.policy, truth.keys).run(phases)
        whole = len(battery.trials) == self.budget.total(truth)
        return truth.battery.exam(battery.trials) if truth.battery and whole else None

    @cached_property
    def _battery_truth(self) -> Truth:
        battery = draw_battery(self.truth.keys, self.truth.world.after, self.facts, self.sizes)
        return replace(self.truth, battery=battery)

    @property
    def _probe_truth(self) -> Truth:
        return replace(
            self.truth,
            inherited=self.truth.sham_slot,
            checkpoints=tuple(range(0, self.budget.adaptive + 1, self.budget.checkpoint_every)),
        )
