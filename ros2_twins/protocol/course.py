"""The course of one anchor, on any rig: the main line with A's rivals, then the adaptive probe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ros2_twins.agents.policies import Policy
from ros2_twins.protocol.conditions import Stream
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

    def truth_for(self, stream: Stream) -> Truth:
        return self._probe_truth if stream.condition.forks else self.truth

    def run(self, rig: Rig[Setting], lives: Mapping[Stream, Live]) -> None:
        """The main line has ended before a fork's first trial, so no probe can change it."""
        facts, truth = self.facts, self.truth
        forks = {stream: live for stream, live in lives.items() if stream.condition.forks}
        line = [live for stream, live in lives.items() if stream not in forks]
        for live in line:
            if live.condition.rival:
                live.policy = RIVALS[live.condition.name](facts, truth, self.oracles)
        Experiment(rig, line, self.policy, truth.keys).run(
            schedule(truth, facts, self.budget), probe_stream(truth, self.oracles, facts)
        )
        if forks:
            probe = self._probe_truth
            for fork, live in forks.items():
                (parent,) = (s for s in lives if s.hosts(fork.agents[0], fork.condition.forks))
                live.inherit(lives[parent], probe.inherited)
            experiment = Experiment(rig, [*forks.values()], self.policy, truth.keys)
            experiment.run(schedule(probe, facts, self.budget), first_slot=probe.inherited)

    @property
    def _probe_truth(self) -> Truth:
        return replace(
            self.truth,
            inherited=self.truth.sham_slot,
            checkpoints=tuple(range(0, self.budget.adaptive + 1, self.budget.checkpoint_every)),
        )
