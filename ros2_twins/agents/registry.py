"""The shipped agents, by the name that a study file uses. Each is imported when first needed."""

from collections.abc import Callable
from pkgutil import resolve_name

from ros2_twins.errors import UnknownNameError
from ros2_twins.trial import Agent, Facts

AgentFactory = Callable[[Facts, int], Agent]

AGENTS = {
    "bayes": "ros2_twins.agents.bayes:BayesAgent",
}


def agent_factory(name: str) -> AgentFactory:
    if name not in AGENTS:
        raise UnknownNameError("agent", name, AGENTS)
    factory: AgentFactory = resolve_name(AGENTS[name])
    return factory
