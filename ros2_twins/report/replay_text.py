"""One replayed twin's scores, in a few lines of text."""

from ros2_twins.analysis.scoring import diagnosis_rows, score_twin, twin_equals
from ros2_twins.protocol.truth import Part
from ros2_twins.recording.stream_log import StreamLog, TwinLog


def describe_twin(log: StreamLog, agent: str, condition: str, twin: TwinLog) -> str:
    """What a twin that was fed `log` scored, and whether the bag's own twin did the same."""
    truth, score = log.truth, score_twin(twin, log)
    lines = [f"{agent} as {condition} on anchor {truth.anchor} ({truth.world.change})"]
    if truth.part is Part.TEST:
        lines.append(f"With no rig, it watched the trials that {log.condition} chose in its test.")
    if score.failure:
        lines.append(f"It failed, and scores the worst on what it left undone: {score.failure}")
    revision = score.revision
    if truth.changes:
        gate = "passed" if revision.gate else "failed"
        lines.append(f"Y_R {revision.y_r:.3f}: area {revision.area:.3f}, gate {gate}")
    elif score.revised:
        lines.append(f"Unjustified flips: {revision.flips}")
    for row in diagnosis_rows(score, truth):
        lines.append(f"Fault at {row['true_site']:<10}  named {row['predicted_site']}")
    if (stored := log.twin(agent, condition)) is not None:
        same = "equal, to the last bit," if twin_equals(twin, stored) else "differ from"
        lines.append(f"Its answers {same} those that the bag stores for {condition}.")
    return "\n".join(lines)
