import pytest

from ros2_twins.errors import TwinsError
from ros2_twins.robot.profile import load_profile
from ros2_twins.settings import read_yaml
from ros2_twins.study.loading import load_study


def chained(first, link, count):
    links = (f"a{k + 1}: &a{k + 1} {link.replace('*', f'*a{k}')}\n" for k in range(count))
    return f"a0: &a0 {first}\n" + "".join(links)


def written(folder, text):
    (path := folder / "file.yaml").write_text(text)
    return path


@pytest.mark.parametrize("load", [load_study, load_profile])
@pytest.mark.parametrize(
    "text",
    [
        chained("[x]", "[*, *, *, *, *, *, *, *, *]", 10),
        chained("{k: 1}", "{<<: [*, *, *]}", 12),
        chained("x" * 2000, "[*, *, *, *, *, *, *, *, *]", 2),
        "agents: &self [*self]",
    ],
    ids=["lists", "merge keys", "long text", "itself"],
)
def test_aliases_that_multiply_are_refused_by_the_size_that_they_stand_for(tmp_path, load, text):
    with pytest.raises(TwinsError, match="over the limit of 100 kB once its aliases"):
        load(written(tmp_path, text))


def test_ordinary_aliases_and_merge_keys_work(tmp_path):
    text = "a: &a {x: 1, y: [2, 3]}\nb: {<<: *a, x: 4}\nc: *a\n"
    plain = {"x": 1, "y": [2, 3]}
    assert read_yaml(written(tmp_path, text)) == {"a": plain, "b": plain | {"x": 4}, "c": plain}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#" * 100_001, "over the limit of 100 kB"),
        ("a:\n" + "- " * 2000, "nested too deeply"),
        ("{[[a]]: 1}", "not valid YAML"),
        ("a: !!bool perhaps", "not valid YAML"),
        ("a: 2024-13-45", "month must be"),
    ],
    ids=["long", "deep", "key", "tag", "date"],
)
def test_a_file_that_cannot_be_loaded_gives_its_cause(tmp_path, text, said):
    with pytest.raises(TwinsError, match=said):
        read_yaml(written(tmp_path, text))
