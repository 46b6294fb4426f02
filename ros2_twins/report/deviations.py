"""Every way in which a run departed from its lock, or from the software that it began with."""

from ros2_twins.analysis.results import Results
from ros2_twins.study.code import code_digest
from ros2_twins.study.registration import Deviation


def deviations(results: Results) -> list[Deviation]:
    """Those recorded when it was launched, then those that its folder and this analysis show."""
    folder = results.folder
    if not (registration := folder.manifest.registration):
        return list(folder.manifest.deviations)
    found = [
        f"the results were looked at with {finished} of {results.assigned} anchors finished"
        for finished in folder.interim_looks()
    ]
    if lost := sorted(set(results.damage.anchor) - set(results.anchors.anchor)):
        found.append(f"{len(lost)} anchors are left out for lost data, the first being {lost[0]}")
    if unreset := int(results.anchors.unreset_trials.sum()):
        found.append(f"{unreset} trials did not start from rest, which changes what τ_couple means")
    was, now = registration.lock.terms.code_sha256[:12], code_digest()[:12]
    if was != now:
        found.append(f"this analysis is by other code (its hash was {was} and is now {now})")
    return [*folder.manifest.deviations, *(Deviation(what, "") for what in found)]
