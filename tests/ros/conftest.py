"""Real rclpy and real processes, each test in a loopback domain of its own."""

import multiprocessing.forkserver
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from unittest import mock

import pytest

from ros2_twins.ros.__main__ import ONE_THREAD
from ros2_twins.ros.processes import NAMESPACE, isolated, tether

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
HERE = Path(__file__).parent


@cache
def fork_server(study):
    """Starts the process that runs `fork_server.py`."""
    path = os.pathsep.join([str(HERE), *sys.path])
    multiprocessing.forkserver.set_forkserver_preload(["fork_server"])
    with mock.patch.dict(os.environ, ONE_THREAD, PYTHONPATH=path, TWINS_TEST_STUDY=study):
        multiprocessing.forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


class Forked:
    """A node in a process of its own, which answers like a `Popen`."""

    def __init__(self, server, node, environment, log):
        script = str(HERE / "forked_node.py")
        order = node.arguments(), environment, log
        self._process = server.Process(
            target=runpy.run_path, args=(script, {"order": order}, "__forked__")
        )
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):  # the server has reaped it, and not yet said so
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def end_all(processes):
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.wait(timeout=15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Lab:
    """Starts nodes as processes. `node` is the test's own, and spins in a thread."""

    def __init__(self, stack, folder, study):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        self._stack, self._log = stack, folder / "nodes.log"
        self._study = study
        self.environment = stack.enter_context(isolated()) | {"ROS_LOG_DIR": str(folder / "ros")}
        context = rclpy.Context()
        domain = int(self.environment["ROS_DOMAIN_ID"])
        rclpy.init(
            context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        stack.callback(context.try_shutdown)
        self.node = rclpy.create_node("test", namespace=NAMESPACE, context=context)
        stack.callback(self.node.destroy_node)
        executor, done = SingleThreadedExecutor(context=context), threading.Event()
        executor.add_node(self.node)

        def spin():
            while not done.is_set():
                executor.spin_once(timeout_sec=0.05)

        (thread := threading.Thread(target=spin, daemon=True)).start()
        stack.callback(thread.join)
        stack.callback(done.set)

    @contextmanager
    def running(self, nodes, *, fresh=False):
        """Imports and physics are most of a graph's start, so nodes are forked with both done.

        `fresh` nodes start as a user's do, each in a new interpreter.
        """
        processes = {}
        try:
            for node in nodes:
                environment = {**os.environ, **self.environment, **tether()}
                if fresh:
                    command = [sys.executable, "-m", "ros2_twins.ros", *node.arguments()]
                    with self._log.open("a") as log:
                        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
                else:
                    process = Forked(fork_server(self._study), node, environment, self._log)
                processes[node.full_name] = process
            yield processes
        finally:
            end_all(processes.values())

    def start(self, *nodes, fresh=False):
        """Returns the processes by their nodes' full names. They end with the test."""
        return self._stack.enter_context(self.running(list(nodes), fresh=fresh))

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def collect(self, kind, topic, qos):
        """A list that fills with the topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def destroy(self, how, entity):
        """Destroy in the node's thread. From any other, that thread can die of the lost handle."""
        task = self.node.executor.create_task(how, entity)
        self.wait(task.done)
        task.result()

    def record(self, topics):
        """Does what `ros2 bag record` does: a list of (arrival, topic, type, serialised bytes)."""
        from rclpy.event_handler import SubscriptionEventCallbacks
        from std_msgs.msg import String

        from ros2_twins.ros import qos

        recorded, kind = [], "std_msgs/msg/String"

        def keeper(topic):
            def keep(data, info):
                recorded.append((info["received_timestamp"], f"{NAMESPACE}/{topic}", kind, data))

            return keep

        for topic in topics:
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            profile = qos.LATCHED if "manifest" in topic else qos.EVENTS
            self.node.create_subscription(
                String, topic, keeper(topic), profile, raw=True, event_callbacks=quiet
            )
        return recorded

    def wait(self, condition, seconds=90):
        """The deadline is a guard against a hang, and not a measure of speed."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, (
                f"gave up waiting; the nodes said:\n{self.log[-4000:]}"
            )
            time.sleep(0.01)
        return value

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()


@pytest.fixture
def lab(tmp_path, short):
    with ExitStack() as stack:
        yield Lab(stack, tmp_path, short)


SHORT = """\
name: short
seed: 1004
anchors: 2
oracle_draws: 16
trials: {development_min: 6, development_max: 6, revision: 4, checkpoint_every: 2, sham: 2,
  episode: 1, lead_in: 2}
"""


@pytest.fixture(scope="session")
def short(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "short.yaml"
    path.write_text(SHORT)
    return str(path)


@pytest.fixture(scope="session")
def in_process(twins, short, tmp_path_factory):
    """The short study's folder from `twins run`."""
    out = tmp_path_factory.mktemp("in_process") / "run"
    done = twins("run", short, "--out", out, "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return out
