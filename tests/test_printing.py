import os
import pty
import subprocess
import sys
import unicodedata
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from ros2_twins.printing import printable


@given(st.text(st.characters(max_codepoint=0x2100) | st.characters(categories=["Cc"])))
def test_no_control_character_is_left_but_tabs_and_line_ends(text):
    left = printable(text).replace("\r\n", "\n")
    assert {c for c in left if unicodedata.category(c) == "Cc"} <= {"\t", "\n"}


def test_plain_text_is_left_alone_and_the_rest_is_spelt_out():
    assert printable("τ_tag\t0.5\r\n") == "τ_tag\t0.5\r\n"
    assert printable("a\x1b[2J\rb\x9b\u202e") == r"a\x1b[2J\rb\x9b\u202e"


def test_a_name_reaches_a_real_terminal_as_text(tmp_path):
    (study := tmp_path / "x\x1b]0;title\x07\x1b[2J.yaml").write_text("anchors: 0")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "ros2_twins", "run", study, "--out", tmp_path / "run"]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
    assert b"twins: error" in shown
    assert b"\\x1b" in shown
    assert b"\x1b" not in shown
