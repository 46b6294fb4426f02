"""One replayed twin's scores, in a few lines of text."""

from ros2_twins.analysis.scoring import evaluator_of, score_twin, twin_equals
from ros2_twins.recording.stream_log import StreamLog, TwinLog


def describe_twin(log: StreamLog, agent: str, condition: str, twin: TwinLog) -> str:
    truth = log.truth
    score = score_twin(twin, truth, evaluator_of(log))
    lines = [f"{agent} as {condition} on anchor {truth.anchor} ({truth.world.change})"]
    if score.failure:
        lines.append(f"It failed, and gets the worst scores: {score.failure}")
    revision = score.revision
    if truth.world.before != truth.world.after:
        gate = "passed" if revision.gate else "failed"
        lines.append(f"Y_R {revision.y_r:.3f}: area {revision.area:.3f}, gate {gate}")
    elif not score.failure:
        lines.append(f"Unjustified flips: {revision.flips}")
    for episode, site in zip(truth.episodes, score.verdicts, strict=True):
        lines.append(f"Fault at {episode.fault.site:<10}  named {site or 'none'}")
    if (stored := log.twin(agent, condition)) is not None:
        same = "equal, to the last bit," if twin_equals(twin, stored) else "differ from"
        lines.append(f"Its answers {same} those that the bag stores for {condition}.")
    return "\n".join(lines)
