"""What each control agent does, whatever the analysis then makes of it."""

from functools import partial

import numpy as np
import pytest

from ros2_twins.protocol.conditions import MAIN_TWINS
from ros2_twins.protocol.control_agents import CONTROL_AGENTS, Secrets
from ros2_twins.trial import Command


@pytest.fixture
def control(anchor):
    secrets = Secrets(anchor.truth, anchor.protocol.oracles)
    return lambda name: partial(CONTROL_AGENTS[f"control-{name}"], secrets)


def answers(twin):
    return np.array(list(twin.answers.values()))


def test_the_constant_agents_twins_all_take_one_and_the_same_test(conduct, control, bits):
    tapes = conduct(agents={"c": control("constant")})
    twins = [bits(tapes[f"test_{name}-c"].twins["c", name])[1:] for name in MAIN_TWINS]
    assert twins == twins[:1] * 8


def test_the_amnesiac_is_a_newborn_and_the_planted_agent_is_one_unless_it_had_tags(
    anchor, watch, control, bits
):
    history, test = anchor.logs["E"].events[:-1], anchor.tests["newborn"]
    newborn = bits(test.twin("bayes", "newborn"))[1:]
    life = history + test.events
    assert bits(watch(life, agent=control("planted"), tagged=False))[1:] == newborn
    assert bits(watch(life, agent=control("planted"))) == bits(watch(life))
    developed, born = (bits(watch(e, agent=control("amnesiac"))) for e in (life, test.events))
    assert developed[1:] == born[1:]
    assert developed[2] == newborn[1]


def test_the_deaf_agent_with_tags_is_the_learner_without(anchor, watch, control, bits):
    life = anchor.lives["B_E"]
    assert any(isinstance(event, Command) for event in life.events[:3])
    assert bits(watch(life.events, agent=control("deaf"))) == bits(life.twin("bayes", "B_E"))


@pytest.mark.parametrize(("name", "power"), [("sharpened", 2), ("flattened", 0.5)])
def test_a_tempered_agent_gives_the_learners_answers_to_a_power_and_its_diagnoses(
    anchor, watch, control, name, power
):
    life = anchor.lives["E"]
    ours, theirs = watch(life.events, agent=control(name)), life.twin("bayes", "E")
    raised = answers(theirs) ** power
    np.testing.assert_allclose(answers(ours), raised / raised.sum(axis=-1, keepdims=True))
    np.testing.assert_allclose([*ours.sites.values()], [*theirs.sites.values()], atol=1e-6)
