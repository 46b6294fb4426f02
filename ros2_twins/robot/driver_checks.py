"""The doctor's checks of a robot's running drivers."""

from collections.abc import Iterator

import numpy as np

from ros2_twins.errors import TwinsError
from ros2_twins.findings import Finding
from ros2_twins.robot.controller_checks import check_controller
from ros2_twins.robot.joints import near_posture
from ros2_twins.robot.kinematics import Kinematics
from ros2_twins.robot.lens import Lens
from ros2_twins.robot.paths import NEAR_PARK_RAD
from ros2_twins.robot.perception import CHANNELS
from ros2_twins.robot.profile import PLACES, Profile
from ros2_twins.robot.safety import LEAST_SPEED_PERCENT
from ros2_twins.robot.signals import Signal
from ros2_twins.robot.skills import MS, READ_NS, TARE_NS
from ros2_twins.robot.stamps import skew_text, stamp_problem
from ros2_twins.robot.survey import Heard, Survey
from ros2_twins.robot.vision import COLOURS, SHAPES, Image, Vision

KINDS = {
    "joints": ("sensor_msgs/msg/JointState",),
    "wrench": ("geometry_msgs/msg/WrenchStamped",),
    "image": ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    "camera_info": ("sensor_msgs/msg/CameraInfo",),
    "speed_scaling": ("std_msgs/msg/Float64",),
}
_WINDOW_S = (READ_NS[1] - READ_NS[0]) / 1e9
_SAMPLES_A_WINDOW = {"joints": 3, "wrench": 3, "image": 1}
_CAMERA_PATIENCE = 4
_FOCAL_TOLERANCE = 0.01
_NOISE_N = CHANNELS[0].bin_width
_RECALIBRATE = "park the arm, clear the view, or run `twins calibrate table`"


def check_drivers(profile: Profile, survey: Survey) -> Iterator[Finding]:
    """A topic that cannot be read gets one finding, and none of those that depend on it."""
    yield from check_controller(profile.topics, survey)
    if profile.topics.speed_scaling:
        yield _speed(profile, survey.speed_scaling)
    for name, heard, contents in (
        ("joints", survey.joints, _pose),
        ("wrench", survey.wrench, _noise),
        ("image", survey.image, _view),
    ):
        yield _topic(name, heard)
        if heard.values:
            silence_s = profile.limits.silence_s * (_CAMERA_PATIENCE if name == "image" else 1)
            yield _rate(name, heard, survey, silence_s)
            yield _stamps(name, heard, profile)
            yield from contents(profile, survey)


def _speed(profile: Profile, heard: Heard) -> Finding:
    if (topic := _topic("speed_scaling", heard)).level != "ok":
        return Finding("FAIL", "speed scaling", topic.text)
    percent, problem = float(np.min(heard.values)), ""
    if percent == 0:
        recovery = profile.recovery.strip() or "Clear the stop, and start the robot's program."
        problem = (
            f"0%: the robot is in a protective stop, or its program is not running. {recovery}"
        )
    elif not percent >= LEAST_SPEED_PERCENT:
        problem = (
            f"{percent:.3g}%, and a stroke needs {LEAST_SPEED_PERCENT}% to end before it is read; "
            "set the speed slider to 100%, and leave any reduced mode"
        )
    return Finding.of("speed scaling", problem, f"{percent:.0f}%")


def _topic(name: str, heard: Heard) -> Finding:
    usable = [end for end in heard.publishers if end.kind in KINDS[name]]
    problem = heard.silence() or (heard.refusal and f"{heard.topic}: {heard.refusal}")
    if heard.publishers and not usable:
        problem = (
            f"{heard.topic} carries {heard.publishers[0].kind}; give the profile a topic of "
            + " or ".join(KINDS[name])
        )
    elif len(usable) > 1 and name != "joints":  # a gripper may share the joints' topic
        problem = f"{heard.topic} has {len(usable)} publishers; stop all but one"
    policy = "reliable" if all(end.reliable for end in usable) else "best-effort"
    return Finding.of(name, problem, f"{heard.topic}, {policy}")


def _rate(name: str, heard: Heard, survey: Survey, silence_s: float) -> Finding:
    times_ns = np.sort([survey.began_ns, *heard.arrivals_ns, survey.ended_ns])
    rate_hz = 1e9 * len(heard.arrivals_ns) / (times_ns[-1] - times_ns[0])
    gap_s, needed_hz = np.diff(times_ns).max() / 1e9, _SAMPLES_A_WINDOW[name] / _WINDOW_S
    lossy = not all(end.reliable for end in heard.publishers)
    fix = "; raise the driver's rate" + ", or make it reliable, as messages may be lost" * lossy
    problem = ""
    if rate_hz < needed_hz:
        problem = f"{rate_hz:.1f} Hz, and the tare and read windows need {needed_hz:.1f} Hz{fix}"
    elif gap_s > silence_s:
        problem = (
            f"silent for {gap_s:.2f} s, and {silence_s:g} s stops the arm; find what stalls it"
        )
    return Finding.of(
        f"{name} rate", problem, f"{rate_hz:.0f} Hz, longest gap {1000 * gap_s:.0f} ms"
    )


def _stamps(name: str, heard: Heard, profile: Profile) -> Finding:
    if name == "image" and profile.camera_stamps == "arrival":
        # The camera node drops a repeated stamp even so, as the mark of a frozen driver.
        stamps_ns = [stamp_ns for stamp_ns in heard.stamps_ns if stamp_ns]
        frozen = (np.diff(stamps_ns) == 0).sum() > 0.1 * len(stamps_ns)
        problem = "stamps repeat, so the frames may be frozen; restart the driver" * bool(frozen)
        return Finding.of("image stamps", problem, "frames are timed by their arrival")
    times_ns = list(zip(heard.stamps_ns, heard.arrivals_ns, strict=True))
    text = skew_text(float(np.median(np.subtract(heard.stamps_ns, heard.arrivals_ns))))
    return Finding.of(f"{name} stamps", stamp_problem(times_ns, camera=name == "image"), text)


def _pose(profile: Profile, survey: Survey) -> Iterator[Finding]:
    arm, limits = Kinematics(profile.urdf_path, profile.tip_link), profile.limits
    angles = near_posture(arm, profile.posture_rad, np.array([survey.joints.values[-1]]))[0]
    tip_m = arm.position(angles)
    far = np.abs(angles - [profile.posture_rad.get(name, np.nan) for name in arm.joint_names])
    near = f"the joints are within {np.nanmax([0, *far]):.4f} rad of posture_rad"
    text, problem = f"{near}, and the tip is at {tip_m.round(3).tolist()} m", ""
    if (outside := (angles < arm.lower_rad) | (angles > arm.upper_rad)).any():
        i = int(outside.argmax())
        problem = (
            f"{arm.joint_names[i]} reads {angles[i]:.2f}, past the URDF's limit; check that the "
            "driver gives radians, from the URDF's zero"
        )
    elif (far > NEAR_PARK_RAD).any():
        joint = arm.joint_names[int(np.nanargmax(far))]
        problem = f"{joint} is far from the profile's posture_rad; jog the arm to the park pose"
    elif (tip_m < limits.workspace_min_m).any() or (tip_m > limits.workspace_max_m).any():
        problem = f"{text}, outside the workspace; jog the arm to the park pose"
    yield Finding.of("pose", problem, text)


def _noise(profile: Profile, survey: Survey) -> Iterator[Finding]:
    """What a stroke that touched nothing would read, so that drift counts as well as noise."""
    arrivals_ns = np.array(survey.wrench.arrivals_ns)
    forces = Signal(arrivals_ns - arrivals_ns[0], np.array(survey.wrench.values)[:, :3])
    changes = [
        forces.mean(*np.add(READ_NS, start_ns)) - forces.mean(*np.add(TARE_NS, start_ns))
        for start_ns in range(0, int(forces.times_ns[-1]) - READ_NS[1], 50 * MS)
    ]
    readings_n = np.linalg.norm(np.reshape(changes, (-1, 3)), axis=1)
    if not len(readings_n := readings_n[np.isfinite(readings_n)]):
        yield Finding("FAIL", "force noise", "too few samples to tell; listen for more --seconds")
        return
    noise_n = float(np.sqrt(np.mean(readings_n**2)))
    text, problem = f"an idle stroke reads {noise_n:.2f} N", ""
    if not np.ptp(forces.values, axis=0).any():
        problem = "the force never changes, as no live sensor's does; check the sensor's driver"
    elif noise_n > _NOISE_N:
        problem = f"{text}, over a bin of {_NOISE_N:g} N; keep the arm still and let it warm up"
    yield Finding.of("force noise", problem, text)


def _view(profile: Profile, survey: Survey) -> Iterator[Finding]:
    try:
        frames = survey.frames()
    except TwinsError as error:
        yield Finding("FAIL", "frame", str(error))
        return
    latest, (height, width) = survey.image.values[-1], frames[-1].shape[:2]
    text, problem = f"{width}×{height} {getattr(latest, 'encoding', 'compressed')}", ""
    if (width, height) != profile.camera.size_px:
        wanted = "×".join(map(str, profile.camera.size_px))
        problem = f"{text}, and the profile has {wanted}; run `twins calibrate table`"
    elif not np.ptp(frames[-1], axis=2).any():
        problem = f"{text} has no colour; use the camera's colour topic, and uncover the lens"
    yield Finding.of("frame", problem, text)
    if problem:
        return
    if profile.topics.camera_info:
        yield (finding := _lens(profile, survey))
        if finding.level == "FAIL":
            return
        rectify = survey.camera_info.values[-1].rectifier(profile.camera.focal_px)
        frames = list(map(rectify, frames))
    yield _badges(Vision(profile), frames)
    yield _dots(profile, frames)


def _lens(profile: Profile, survey: Survey) -> Finding:
    if (topic := _topic("camera_info", survey.camera_info)).level != "ok":
        return Finding("FAIL", "lens", topic.text)
    lens: Lens = survey.camera_info.values[-1]
    try:
        lens.check_size(*profile.camera.size_px)
    except TwinsError as error:
        return Finding("FAIL", "lens", str(error))
    text, taught_px = f"{lens.model}, focal length {lens.focal_px:.1f} px", profile.camera.focal_px
    if abs(lens.focal_px / taught_px - 1) > _FOCAL_TOLERANCE:
        text += f", and the profile has {taught_px:.1f}; run `twins calibrate table` with this lens"
        return Finding("warn", "lens", text)
    if "_rect" in profile.topics.image and any(lens.distortion):
        text += "; if the image is rectified already, it would be bent again, so use the raw one"
        return Finding("warn", "lens", text)
    return Finding("ok", "lens", text)


def _badges(vision: Vision, frames: list[Image]) -> Finding:
    try:
        look, *others = {vision.look(frame) for frame in frames}
    except TwinsError as error:
        return Finding("FAIL", "badges", f"{error}; fit all six, {_RECALIBRATE}")
    problem = "they read differently from frame to frame; steady the light" if others else ""
    pairs = zip(look.colours, look.shapes, strict=True)
    return Finding.of("badges", problem, ", ".join(f"{COLOURS[c]} {SHAPES[s]}" for c, s in pairs))


def _dots(profile: Profile, frames: list[Image]) -> Finding:
    vision, shifts_mm = Vision(profile), {}
    for place, cap_m in zip(PLACES, profile.table.caps_m, strict=True):
        try:
            shifts_mm[place] = float(np.median([vision.shift_mm(f, cap_m) for f in frames]))
        except TwinsError:
            return Finding("FAIL", "dots", f"the camera sees no dot on {place}; {_RECALIBRATE}")
    worst = max(shifts_mm, key=shifts_mm.__getitem__)
    text = f"the worst, on {worst}, is {shifts_mm[worst]:.1f} mm from its place"
    off = shifts_mm[worst] > profile.table.reset_tolerance_mm
    return Finding.of("dots", f"{text}; reset it, {_RECALIBRATE}" if off else "", text)
