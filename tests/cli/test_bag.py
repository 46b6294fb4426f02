import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from ros2_twins.analysis.phi import phi_r
from ros2_twins.bags.writer import BagWriter
from ros2_twins.cli import main
from ros2_twins.recording.messages import new

WALL, STEP = 1_700_000_000 * 10**9, 10**7
STEPS = np.r_[0:150, 180:330]
_sources = np.random.default_rng(0).normal(size=(300, 6))
X = lfilter([1], [1, -0.7], _sources[:, [0, 1, 0, 1]] + 0.5 * _sources[:, 2:], axis=0)


@pytest.fixture
def bag(tmp_path, monkeypatch):
    """Three joints and a force at 100 Hz, in two chunks with 0.3 s between them."""
    monkeypatch.chdir(tmp_path)
    writer, none = BagWriter(tmp_path / "bag"), np.zeros(0)
    for step, x in zip(STEPS.tolist(), X, strict=True):
        time_ns = WALL + step * STEP
        stamp = new("builtin_interfaces/msg/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
        header = new("std_msgs/msg/Header", stamp=stamp, frame_id="")
        fields = {"name": list("abc"), "position": x[:3], "velocity": none, "effort": none}
        writer.write("/joints", new("sensor_msgs/msg/JointState", header=header, **fields), time_ns)
        vector = new("geometry_msgs/msg/Vector3", x=x[3], y=0.0, z=0.0)
        force = new("geometry_msgs/msg/Vector3Stamped", header=header, vector=vector)
        writer.write("/force", force, time_ns)
        if step == 149:
            writer.flush()
    writer.seal()
    return writer.folder


@pytest.fixture
def run(monkeypatch, capsys):
    """What the command printed on each stream, with its lines joined."""

    def invoke(line, status=0):
        monkeypatch.setattr(sys, "argv", ["twins", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = (" ".join(text.split()) for text in capsys.readouterr())
        assert end.value.code == status, err
        return out, err

    return invoke


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_info_gives_counts_rates_gaps_and_clocks(bag, run, twins):
    topics = json.loads(twins("bag", "info", bag, "--json").stdout)["topics"]
    assert {name: (topic["type"], topic["count"]) for name, topic in topics.items()} == {
        "/force": ("geometry_msgs/msg/Vector3Stamped", 300),
        "/joints": ("sensor_msgs/msg/JointState", 300),
    }
    out, _ = run("bag info bag")
    assert "/joints sensor_msgs/JointState 300 90.88 1 0.31 s header" in out
    assert "would hold about 30 messages" in out
    assert "No damage" in out


def test_every_command_states_the_loss_of_a_cut_bag_and_leaves_it_alone(bag, run):
    file = bag / "bag_0.mcap"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    before, loss = files(bag), "after 1700000001.490 s is lost"
    assert loss in run("bag info bag")[0]
    assert loss in json.loads(run("bag info bag --json")[0])["damage"][0]
    assert loss in run("bag export bag --topic /joints --out j.csv")[1]
    assert loss in run("bag repair bag --out copy")[1]
    assert loss in run("phi bag --topic /joints --draws 0 --out phi.csv")[1]
    table = pd.read_csv("j.csv")
    np.testing.assert_array_equal(table.filter(like="position"), X[:150, :3])
    assert json.loads(run("bag info copy --json")[0])["count"] == 300
    assert files(bag) == before


@pytest.mark.parametrize("name", ["j.csv", "j.parquet"])
def test_an_export_may_be_repeated_but_replaces_no_other(bag, run, name):
    for _ in range(2):
        out, _ = run(f"bag export bag --topic /joints --out new/{name}")
        assert out == f"Wrote 300 rows to new/{name}. time_ns holds header stamps."
    before = files(bag.parent)
    assert "already holds" in run(f"bag export bag --topic /force --out new/{name}", 2)[1]
    assert files(bag.parent) == before


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("bag info nowhere", "no such file"),
        ("bag info .", "give one bag, such as bag"),
        ("bag export bag --topic joints --out j.csv", "its topics are /force, /joints"),
        ("bag export bag --topic /joints --out j.xlsx", "must end in .csv"),
        ("bag export bag --topic /joints --out j.mp4", "not images"),
        ("bag export bag --topic /joints --out frames", "not images"),
        ("bag export bag --topic /joints --out bag/j.csv", "never modified"),
        ("bag export bag --topic /joints --out j.csv --clock wall", "auto, header, receive"),
        ("bag export bag --topic /joints --out j.csv --msg nowhere", "no .msg file"),
        ("bag repair bag --out bag", "new folder"),
        ("bag repair bag --out bag/copy", "never modified"),
        ("bag repair bag/bag_0.mcap --out bag/bag_0.mcap", "new folder"),
        ("phi bag --out p.csv", "--topic"),
        ("phi bag --topic /joints --out bag/p.csv", "never modified"),
        ("phi bag --topic /joints --out p.csv --after 1", "--time elapsed_s"),
        ("phi bag --topic /joints --out p.csv --time t", "time_ns or elapsed_s"),
        ("phi bag --topic /joints --out p.csv --by episode", "'segment'"),
        ("phi bag --topic /joints --out p.csv --max-gap 1", "--max-age"),
        ("phi bag --topic /joints --out p.csv --rate 0", "the rate is 0"),
        ("phi bag --topic /joints --out p.csv --columns effort.*", "no numbers"),
        ("phi table.csv --columns a --out p.csv --rate 5", "for bags"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(bag, run, line, told):
    before = files(bag.parent)
    out, err = run(line, 2)
    assert (out, err.count("twins: error:")) == ("", 1)
    assert told in err
    assert files(bag.parent) == before


def test_phi_of_two_topics_pairs_no_steps_across_the_gap(bag, run):
    columns = "--columns position.* --columns vector.x"
    out, _ = run(f"phi bag --topic /joints --topic /force {columns} --draws 0 --out p.csv")
    row = pd.read_csv("p.csv").iloc[0]
    assert (row.n_steps, row.n_pairs, row.n_segments) == (300, 298, 2)
    assert row.phi_r == pytest.approx(phi_r(X, segments=STEPS > 160).phi_r, abs=1e-12)
    assert row.phi_r != pytest.approx(phi_r(X).phi_r, abs=1e-6)
    assert "Aligned by header stamps" in row.alignment
    assert "Time has a gap at row 150" in out
    assert "Upsampling" not in out


def test_phi_of_a_bag_equals_phi_of_its_export(bag, run):
    run("bag export bag --topic /joints --out j.csv")
    run("phi j.csv --columns position.* --time time_ns --draws 2 --out table.csv")
    run("phi bag --topic /joints --draws 2 --out direct.csv")
    direct = pd.read_csv("direct.csv").drop(columns="alignment")
    pd.testing.assert_frame_equal(direct, pd.read_csv("table.csv"))


@pytest.mark.parametrize("choice", ["--by segment", "--time elapsed_s --after 1.7"])
def test_phi_can_take_one_stretch(bag, run, choice):
    run(f"phi bag --topic /joints {choice} --draws 0 --out p.csv")
    assert pd.read_csv("p.csv").phi_r.iloc[-1] == pytest.approx(phi_r(X[150:, :3]).phi_r, abs=1e-12)


def test_phi_warns_of_upsampling(bag, run):
    out, _ = run("phi bag --topic /joints --rate 125 --draws 0 --out p.csv")
    assert re.search("2[01]% of the rows at 125 Hz repeat", out)
    assert "manufactures autocorrelation" in out
    assert pd.read_csv("p.csv").n_segments[0] == 2


def test_a_topics_name_is_printed_as_text_in_results_and_in_errors(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    writer = BagWriter(tmp_path / "bag")
    writer.write("/a\x1b]0;title\x07", new("std_msgs/msg/Bool", data=True), WALL)
    writer.seal()
    assert r"/a\x1b]0;title\x07 " in run("bag info bag")[0]
    assert r"/a\x1b]0;title\x07" in run("bag export bag --topic /b --out b.csv", 2)[1]
