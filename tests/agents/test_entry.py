import pytest

from ros2_twins.agents.entry import AgentEntry
from ros2_twins.errors import TwinsError
from ros2_twins.study.file import Study
from ros2_twins.study.loading import load_study


@pytest.mark.parametrize(
    "typed",
    [
        "bayes",
        "mine:Agent",
        "ws://localhost:8765/a",
        {"use": "mine:Agent", "files": ["w.npy"]},
        {"use": "mine:Agent", "name": "fast", "params": {"keep": 0.9, "sizes": [2, 3]}},
        {"use": "mine:Agent", "observation": "raw", "threads": 4, "device": "cuda:1"},
        {"use": "ws://localhost:1", "name": "llm", "deterministic": True, "patience_s": 5.0},
    ],
)
def test_an_entry_is_stored_as_it_was_typed_and_reads_back_the_same(typed):
    study = Study(agents=[typed])
    assert study.model_dump(mode="json")["agents"] == [typed]
    assert Study.model_validate_json(study.model_dump_json()) == study


def test_a_remote_agent_is_not_taken_to_be_deterministic_and_its_address_changes_no_seed():
    one, other = map(AgentEntry.of, ("WS://localhost:1", "ws://127.0.0.1:2"))
    assert (one.use, one.name, one.deterministic) == ("ws://localhost:1", "remote", False)
    assert one.seeded_as == other.seeded_as


@pytest.mark.parametrize(
    ("agents", "said"),
    [
        ([{"use": "a:A", "params": {"k": k}} for k in (1, 2)], "give each its own `name`"),
        ([{"use": "a:A", "name": "bayes"}], "name of a shipped agent"),
        ([{"use": "a:A", "name": "=1+1"}], "begin with a letter"),
        ([{"use": "a:A", "params": {"learning rate": 1}}], "cannot be the name of an argument"),
        ([{"use": "a:A", "observation": "pixels"}], "'record' or 'raw'"),
        ([{"use": "ws://h:1", "threads": 2}], "its server's affair"),
        (["ws://me:secret@host:1"], "no password or query$"),
        ([{"use": "control-deaf", "params": {"k": 1}}], "no settings"),
    ],
)
def test_a_mistake_in_an_entry_is_named(agents, said):
    with pytest.raises(TwinsError, match=said) as refusal:
        load_study({"agents": agents})
    assert "secret" not in str(refusal.value)
