"""Shared trials: the k-th try of a command in a block is one executed trial."""

from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from ros2_twins.errors import RigError
from ros2_twins.keys import Keys
from ros2_twins.protocol.conditions import MAIN_TWINS
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.protocol.execution import SharedExecution
from ros2_twins.study.anchor import draw_anchor
from ros2_twins.trial import Record


@pytest.fixture(scope="module")
def robot(conduct, table):
    """A run on a rig whose noise never repeats, where equal records are one executed trial."""
    return (rig := table(repeats=False)), conduct(rig)


def test_ds_trials_are_an_exact_permutation_of_es(robot):
    e, d = (list(zip(robot[1][n].executed, robot[1][n].of(Record), strict=True)) for n in "ED")
    assert e != d
    assert Counter(e) == Counter(d)


@pytest.mark.parametrize("shared", [True, False], ids=["shared", "live"])
def test_c_equals_its_live_twin_on_a_robot_only_if_trials_are_shared(
    anchor, robot, conduct, table, gist, shared
):
    live = replace(anchor.protocol, shared=False)
    tapes = robot[1] if shared else conduct(table(repeats=False), protocol=live)
    for name in "EA":
        (*ours, said), (*theirs, echoed) = (
            gist(tapes[f"test_{c}{name}-tally"]) for c in ("", "C_")
        )
        assert (ours == theirs) == shared
        assert (said["tally", name] == echoed["tally", f"C_{name}"]) == shared


def test_no_life_meets_one_trial_twice(robot):
    for name in MAIN_TWINS:
        history = robot[1].get({"A": "A-tally"}.get(name[-1], name[-1]))
        records = robot[1][f"test_{name}-tally"].of(Record) + (
            history.of(Record) if history else []
        )
        assert len(set(records)) == len(records)


def test_the_arm_makes_as_many_tries_as_the_keenest_stream_asks_for(anchor, robot):
    rig, tapes = robot
    due, block_of = Counter(), anchor.lives["E"].blocks
    for tape in tapes.values():
        start = 0 if tape.opening.truth.part == "history" else anchor.truth.progress[-1]
        due |= Counter(zip(block_of[start:], tape.executed, strict=False))
    assert Counter((block_of[slot], command) for slot, command, _ in rig.strokes) == due
    assert rig.looks == list(range(len(block_of)))


def test_a_bags_numbers_name_one_record_of_one_command_in_one_block(anchor):
    meant = defaultdict(set)
    for log in (*anchor.logs.values(), *anchor.tests.values()):
        assert len(set(log.shared.values())) == len(log.trials)
        for slot, number in log.shared.items():
            meant[number].add((log.blocks[slot], log.executed[slot], log.trials[slot].record))
    assert {len(trials) for trials in meant.values()} == {1}


def test_no_trial_is_shared_between_blocks_anchors_or_studies(anchor, table, facts):
    outcomes, rig = [], table()
    for keys in (Keys(0, "a"), Keys(0, "b"), Keys(1, "a")):
        execution = SharedExecution(rig, keys)
        for block in ("sham", "lead-in"):
            execution.arrange(block, anchor.truth.world.before)
            outcomes += [execution.execute(0, facts.commands[0], tries) for tries in (0, 1, 0)]
    assert len(rig.strokes) == 12
    assert len({o.shared for o in outcomes}) == len({o.record for o in outcomes}) == 12


def test_a_trial_that_failed_does_so_for_all_who_ask_and_is_not_tried_again(anchor, table, facts):
    rig = table(jams=lambda slot, command: slot == 0)
    (execution := SharedExecution(rig, anchor.keys)).arrange("sham", anchor.truth.world.before)
    for slot in (0, 1):
        with pytest.raises(RigError, match="jammed"):
            execution.execute(slot, facts.commands[0], 0)
    assert len(rig.strokes) == 1
    assert execution.execute(1, facts.commands[0], 1).record.values


def test_another_agent_control_or_ablation_changes_no_bit_of_the_others(
    anchor, profile, conduct, tally, untroubled, gist
):
    class Obsessed(tally):
        def uncertainty(self, look, commands):
            return range(len(commands))

    study = anchor.study.model_copy(update={"controls": ("sustained",)})
    protocol = draw_anchor(study, profile, study.assignments()[0])
    tapes = conduct(
        agents={"other": Obsessed, "tally": tally},
        protocol=protocol,
        controls=["sustained", "random", "oracle", "retrospective"],
        ablations=["contingency"],
    )
    for name, alone in untroubled.items():
        (*trials, said), (*expected, said_alone) = gist(tapes[name]), gist(alone)
        assert trials == expected
        assert {who: said[who] for who in said_alone} == said_alone
    assert not set(tapes["sustained_E"].of(Record)) & set(tapes["E"].of(Record))


def test_a_table_that_does_not_reset_is_executed_live(anchor, conduct, table):
    world = anchor.truth.world
    before, after = (replace(setting, resets=False) for setting in (world.before, world.after))
    truth = replace(anchor.truth, world=replace(world, before=before, after=after))
    rig = table(repeats=False)
    rig.typical = lambda setting, command: (5.0, 5.0, 5.0)
    tapes = conduct(rig, protocol=replace(anchor.protocol, truths={Evaluation.DEVELOPMENT: truth}))
    records = [record for tape in tapes.values() for record in tape.of(Record)]
    assert len(rig.strokes) == len(records) == len(set(records))
    first = [setting for slot, _, setting in rig.strokes if slot == truth.progress[-1]]
    assert first == [before] * 9  # No history leaves its twin another table for the test.
