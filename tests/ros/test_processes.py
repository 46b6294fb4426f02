"""A node ends in good order when its terminal closes, or when whatever started it has gone."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray

from ros2_twins.ros import qos, topics
from ros2_twins.ros.processes import NodeSpec

STARTER = """
import os, subprocess, sys
from ros2_twins.ros.processes import tether
command = [sys.executable, "-m", "ros2_twins.ros", "fault_injector"]
subprocess.run(command, env=os.environ | tether())
"""


def test_a_hangup_is_a_clean_shutdown(lab):
    beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be under `nohup`
    (process,) = lab.start(NodeSpec("fault_injector"), fresh=True).values()
    signal.signal(signal.SIGHUP, before)
    lab.wait(lambda: beats)
    process.send_signal(signal.SIGHUP)
    assert process.wait(90) == 0


def test_a_node_does_not_outlive_its_starter(lab):
    beats = lab.collect(DiagnosticArray, topics.DIAGNOSTICS, qos.EVENTS)
    command, environment = [sys.executable, "-c", STARTER], os.environ | lab.environment
    with subprocess.Popen(command, env=environment, process_group=0) as starter:
        try:
            lab.wait(lambda: beats)
            starter.kill()
            lab.wait(lambda: not lab.node.count_publishers(topics.DIAGNOSTICS))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(starter.pid, signal.SIGKILL)
