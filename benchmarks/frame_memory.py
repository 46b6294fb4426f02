"""The memory that a camera's frames take in the camera node and in the experiment's buffers.

    python benchmarks/frame_memory.py [--size 1280 720] [--seconds 20] [--lens]

A stand-in driver publishes RGB frames at 30 Hz, and this process buffers `clean/image` as the
experiment does. It prints each process's resident memory before the first frame and at its peak,
which includes the shared memory that it has touched. `--lens` adds a `camera_info` to undo.
"""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from node_processes import running
from sensor_msgs.msg import CameraInfo, Image

from ros2_twins.robot.images import set_pixels
from ros2_twins.robot.profile import load_profile, profile_text
from ros2_twins.ros import qos, topics
from ros2_twins.ros.node import LeadNode
from ros2_twins.ros.processes import NAMESPACE, NodeSpec, isolated
from ros2_twins.ros.rclpy_context import ros_context
from ros2_twins.ros.sensor_buffers import TopicSensors

RATE_HZ = 30
BUSY_S = 2  # the experiment computes for so long once, which fills its queue


def drive(robot, go, done):
    profile = load_profile(robot)
    width, height = profile.camera.size_px
    set_pixels(
        image := Image(), np.random.default_rng(0).integers(0, 256, (height, width, 3), "u1")
    )
    k = [0.7 * width, 0, 0.51 * width, 0, 0.7 * width, 0.48 * height, 0, 0, 1]
    info = CameraInfo(width=width, height=height, k=np.array(k), distortion_model="plumb_bob")
    info.d = [-0.2, 0.05, 0.0, 0.0, 0.0]
    with ros_context([], images=True):
        node = rclpy.create_node("driver")
        frames = node.create_publisher(Image, profile.topics.image, 10)
        infos = node.create_publisher(CameraInfo, profile.topics.camera_info or "/unused", 10)
        go.wait()
        while not done.wait(-time.monotonic() % (1 / RATE_HZ)):
            image.header.stamp = node.get_clock().now().to_msg()
            infos.publish(info)
            frames.publish(image)
        node.destroy_node()


def megabytes(pid, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(robot, seconds):
    spawn = multiprocessing.get_context("spawn")
    go, done = spawn.Event(), spawn.Event()
    (driver := spawn.Process(target=drive, args=(robot, go, done), daemon=True)).start()
    with (
        running([NodeSpec("camera", {"robot": robot})]) as processes,
        ros_context(["--ros-args", "-r", f"__ns:={NAMESPACE}"], images=True),
    ):
        node, source = LeadNode("buffers"), load_profile(robot).topics.image
        node.profile = load_profile(robot)
        TopicSensors(node)
        clean = node.resolve_topic_name(topics.CLEAN.image)
        node.require(lambda: node.count_subscribers(source), 90, "the camera")
        node.require(lambda: node.count_publishers(clean), 90, "the camera")
        pids = {"camera node": processes[f"{NAMESPACE}/camera"].pid, "buffers": os.getpid()}
        before = {name: (megabytes(pid, "VmRSS"), cpu_s(pid)) for name, pid in pids.items()}
        go.set()
        node.sleep(seconds / 2)
        time.sleep(BUSY_S)
        node.sleep(seconds / 2 - BUSY_S)
        print(f"A queue holds {qos.FRAMES.depth} frames.")
        for name, pid in pids.items():
            idle, used_s = before[name]
            peak, cores = megabytes(pid, "VmHWM"), (cpu_s(pid) - used_s) / seconds
            print(f"{name:<12} {idle} MB idle, {peak} MB at the peak, {cores:.2f} of a core")
        done.set()
        driver.join()
        node.destroy_node()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--lens", action="store_true")
    options, profile = parser.parse_args(), load_profile("ur3e")
    lens = {"size_px": tuple(options.size), "focal_px": 0.7 * options.size[0]}
    info = {"camera_info": "/camera_info" if options.lens else None}
    changes = {
        "camera": profile.camera.model_copy(update=lens),
        "topics": profile.topics.model_copy(update=info),
    }
    with tempfile.TemporaryDirectory() as folder, isolated() as environment:
        os.environ.update(environment)
        robot = Path(folder, "robot.yaml")
        robot.write_text(profile_text(profile.model_copy(update=changes), robot.parent))
        measure(str(robot), options.seconds)


if __name__ == "__main__":
    main()
