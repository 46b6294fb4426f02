"""An agent that counts each command's outcomes, and slowly forgets them.

Copy this folder anywhere, and in it run:

    twins check-agent counts:Counts
    twins run study.yaml --out run
"""

import numpy as np

PRIOR, KEEP = 0.02, 0.98


class Counts:
    def __init__(self, facts, seed):
        self.facts, self.command, self.updates = facts, None, 0
        self.counts = np.zeros((len(facts.commands), len(facts.channels), facts.bins))

    def see(self, look):
        self.command = None

    def tag(self, command):
        self.command = command

    def learn(self, record):
        # With no tag, any command at the record's station may have been the cause.
        causes = [self.command] if self.command else self.facts.commands_at(record.station)
        seen = np.eye(self.facts.bins)[list(self.facts.bins_of(record))]
        self.counts *= KEEP
        self.updates += 1
        for command in causes:
            self.counts[self.facts.commands.index(command)] += seen / len(causes)

    def predict(self, look, commands):
        counts = PRIOR + self.counts[[self.facts.commands.index(c) for c in commands]]
        return counts / counts.sum(axis=-1, keepdims=True)

    def resources(self):  # optional, for the compute ledger
        return {"parameters": self.counts.size, "updates": self.updates}

    def snapshot(self):
        return self.counts.copy(), self.command, self.updates

    def restore(self, state):
        self.counts, self.command, self.updates = state[0].copy(), *state[1:]
