"""One anchor on any rig: the main line with A's rivals, the battery, then the adaptive probe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ros2_twins.agents.policies import Policy
from ros2_twins.protocol.battery.exam import Exam
from ros2_twins.protocol.battery.plan import Sizes, draw_battery
from ros2_twins.protocol.conditions import BATTERY, Stream
from ros2_twins.protocol.experiment import Experiment, Live
from ros2_twins.protocol.probe_stream import probe_stream
from ros2_twins.protocol.rivals import RIVALS
from ros2_twins.protocol.schedule import Budget, schedule
from ros2_twins.protocol.truth import Oracles, Truth
from ros2_twins.trial import Facts, Rig
from ros2_twins.worlds.setting import Setting


@dataclass(frozen=True)
class Course:
    facts: Facts
    truth: Truth
    oracles: Oracles
    budget: Budget
    policy: Policy
    sizes: Sizes = field(default_factory=Sizes)

    def truth_for(self, stream: Stream) -> Truth:
        if stream.condition == BATTERY:
            return self._battery_truth
        return self._probe_truth if stream.condition.forks else self.truth

    def later(self, stream: Stream) -> int:
        """The battery follows the main line, and so shares no noise with it."""
        return self.budget.total(self.truth) if stream.condition == BATTERY else 0

    def run(self, rig: Rig[Setting], lives: Mapping[Stream, Live]) -> None:
        """The main line has ended before a fork's first trial, so no probe can change it."""
        facts, truth = self.facts, self.truth
        forks = {stream: live for stream, live in lives.items() if stream.condition.forks}
        line = [live for s, live in lives.items() if s not in forks and s.condition != BATTERY]
        for live in line:
            if live.condition.rival:
                live.policy = RIVALS[live.condition.rival](facts, truth, self.oracles)
        experiment = Experiment(rig, line, self.policy, truth.keys)
        experiment.play(schedule(truth, facts, self.budget))
        experiment.close(probe_stream(truth, self.oracles, facts), self._record_exam(rig, lives))
        if forks:
            probe = self._probe_truth
            for fork, live in forks.items():
                (parent,) = (s for s in lives if s.hosts(fork.agents[0], fork.condition.forks))
                live.inherit(lives[parent], probe.inherited)
            experiment = Experiment(rig, [*forks.values()], self.policy, truth.keys)
            experiment.run(schedule(probe, facts, self.budget), first_slot=probe.inherited)

    def _record_exam(self, rig: Rig[Setting], lives: Mapping[Stream, Live]) -> Exam | None:
        """None if the study has no battery, or if the rig failed in it."""
        if not (live := lives.get(stream := Stream(BATTERY, ()))):
            return None
        live.later, truth = self.later(stream), self._battery_truth
        Experiment(rig, [live], self.policy, truth.keys).run(
            schedule(truth, self.facts, self.budget)
        )
        whole = len(live.trials) == self.budget.total(truth)
        return truth.battery.exam(live.trials) if truth.battery and whole else None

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
