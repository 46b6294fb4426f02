"""A study's methods in plain text, for its preregistration and for the end of its report."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from ros2_twins import __version__
from ros2_twins.agents.entry import AgentEntry
from ros2_twins.analysis.results import Results
from ros2_twins.analysis.sizing import FLOOR
from ros2_twins.protocol.ablations import ABLATIONS
from ros2_twins.protocol.evaluations import Evaluation
from ros2_twins.report import logbook
from ros2_twins.report.agent_section import tracks_sentence
from ros2_twins.report.deviations import deviations
from ros2_twins.report.wording import EVALUATIONS, RIGS, counted, listed
from ros2_twins.study.agent_files import AgentHashes, owner
from ros2_twins.study.file import Study, is_shipped
from ros2_twins.study.registration import Lock
from ros2_twins.trial import Site
from ros2_twins.worlds.families import family_of
from ros2_twins.worlds.hardships import HARDSHIPS
from ros2_twins.worlds.world import Change

_MOST_NAMED = 5
_MOST_CHARACTERS = 400
_OTHER_TEST_LOCKED = (
    "The tests, intervals, bounds and audit described here were not preregistered: the lock named "
    "a studentised bootstrap, which rejects too often when losses are rare, and any power that it "
    "quotes is that test's. The lock also had a failure cost an endpoint that was already "
    "finished. But for that, the point estimates are the preregistered ones."
)


def design(study: Study) -> str:
    trials, changes = study.trials, [str(change) for change in study.changes]
    controls = f" The exploratory controls are {listed(study.controls)}." if study.controls else ""
    stable = " A stable world keeps its rule, and has no Y_R." * (Change.STABLE in study.changes)
    on = study.disturbances.model_dump(exclude_defaults=True)
    disturbances = listed([f"{key} = {value:g}" for key, value in on.items()]) if on else ""
    families = [family_of(name) for name in study.families]
    if any(family.concurrent for family in families):
        stable += (
            f" Where faults are concurrent, {trials.concurrent_episodes} further episodes have two "
            "each, and are scored apart, as multi-label."
        )
    if any(family.hardship is HARDSHIPS["sequential"] for family in families):
        stable += (
            " A sequential table does not reset, so τ_couple is the total decoupling effect there "
            "and in any pool that holds it."
        )
    own = study.policy != "declared" and not all(is_shipped(entry.use) for entry in study.agents)
    policy = f"the {study.policy} policy{' unless it has its own' * own}"
    robot = f"The robot's profile is {Path(study.robot).stem}"
    robot += f", with the simulated disturbances {disturbances}." if on else "."
    return (
        f"An anchor is one generated world, which every agent ({listed(study.agent_names)}) lives "
        f"through in each condition: choosing its commands (A, by {policy}), "
        "following a balanced policy (E), issuing E's commands while a permutation of them within "
        "station and cost is executed (D), and watching E or A with action tags (C) or without "
        f"(B). Each family ({listed(study.families)}) has {study.anchors} anchors, numbered from "
        f"{study.first_anchor} under seed {study.seed}, of the kinds {listed(changes)} in turn. "
        f"{_blocks(study)}{stable} {robot} {_execution(study)} The co-primary endpoints are Y_R, "
        "the area under the recovery curve if the final grouping is right and otherwise 0, and "
        f"Y_F, the macro-F1 over five fault sites. {_primary(study)}{controls}"
    )


def agents(study: Study) -> str:
    """Each agent's settings, track and kind of audit."""
    return " ".join(map(_agent, study.agents))


def _agent(entry: AgentEntry) -> str:
    what = ["a remote service"] if entry.remote else [entry.use] * (entry.use != entry.name)
    # In ASCII, JSON can hold neither a line break nor the mark that ends the quotation.
    if len(params := json.dumps(entry.params)) > _MOST_CHARACTERS:
        what.append(f"params that begin “{params[:_MOST_CHARACTERS]}” and are whole in the study")
    elif entry.params:
        what.append(f"params “{params}”")
    what += [f"device “{json.dumps(entry.device)[1:-1]}”"] * bool(entry.device)
    what += [f"{entry.threads} threads"] * (entry.threads > 1)
    given = "frames and traces as well as records (the raw track)" if entry.raw else "records alone"
    audit = "is audited by exact replay"
    if not entry.deterministic:
        audit = "is not deterministic, so it is audited by the equivalence margin"
    settings = f" ({'; '.join(what)})" * bool(what)
    return f"The agent {entry.name}{settings} is given {given}, and {audit}."


def _blocks(study: Study) -> str:
    trials = study.trials
    lasts = f"{trials.development_min} to {trials.development_max} trials"
    revision = f"{trials.revision} more follow, with a checkpoint every {trials.checkpoint_every}"
    episodes = f"{len(Site) * trials.episodes_per_site} fault episodes"
    episodes += f" and {trials.healthy_episodes} with no fault," * bool(trials.healthy_episodes)
    episodes += f" of {trials.episode} trials"
    if study.evaluations[0] is Evaluation.SUSTAINED:
        return (
            f"The rule changes after {lasts}, and {revision}. Then come {trials.sham} sham trials "
            f"and {episodes}."
        )
    return (
        f"Development lasts {lasts}. Then every twin, and a newborn that has had none, takes the "
        f"same test, tagged and coupled: {trials.sham} prescribed trials, then {episodes} that it "
        "chooses with its learning frozen, and then further trials that it chooses. The rule "
        f"changes after 0 to {trials.lead_in} of those, and {revision}."
    )


def _execution(study: Study) -> str:
    if study.execution == "live":
        return "Each stream's trials are executed apart."
    return (
        "Where stations reset, the k-th try of a command in a block is one executed trial, which "
        "all the twins of that anchor share."
    )


def _primary(study: Study) -> str:
    primary = study.analysis.primary
    text = f"Both are measured {EVALUATIONS[primary]} (the {primary} evaluation)."
    if primary is Evaluation.FROZEN and study.evaluations[0] is Evaluation.DEVELOPMENT:
        text += " Y_R is then the gated Brier skill on the table before the change."
    if primary is Evaluation.SUSTAINED:
        text += " They measure what withholding costs during a task, and no effect of development."
    return text


def analysis(study: Study) -> str:
    parts = _contrasts(study), tracks_sentence(study), *_audits(study), _comparisons(study)
    return " ".join(filter(None, parts)) + _gate(study) + _ablations(study)


def _contrasts(study: Study) -> str:
    plan = study.analysis
    return (
        "Three paired contrasts are tested on each endpoint: τ_tag (C_E − B_E), τ_select (A − E) "
        "and τ_couple (E − D), each as the unweighted mean over family × agent cells. Tests are "
        f"{'two-sided' if plan.two_sided else 'one-sided, for a positive contrast'}, with Holm's "
        f"correction over all six at {plan.alpha:g}. Tests and 95% intervals come from a "
        f"Bayesian bootstrap of {plan.draws:,} draws, which reweights whole anchors within "
        "families and adds one anchor at the worst possible difference for each tail, to allow "
        "for a rare loss that the sample has not met. Analysis is by intention to treat: a twin "
        "that fails scores the worst on each endpoint that it had not finished, and a fault "
        "episode in which a trial is lost is a miss."
    )


def _audits(study: Study) -> Iterator[str]:
    kinds = {entry.deterministic for entry in study.agents}
    if True in kinds:
        yield (
            f"The execution audit{' by exact replay' * (False in kinds)} passes if every C_E gives "
            "exactly the answers of its E for as long as they have had the same trials, with as "
            "many updates if that is to the end, and in every cell some such pair did not fail."
        )
    if False in kinds:
        yield (
            "The execution audit by the equivalence margin passes if the 90% interval of that "
            f"agent's mean E − C_E lies within ±{study.analysis.equivalence_margin:g}, without the "
            "pairs that both failed, and in every cell some pair did not fail."
        )


def _comparisons(study: Study) -> str:
    return (
        "As a secondary analysis, each pair of agents is compared on both endpoints in every main "
        "condition, paired by anchor and by the same bootstrap, with more draws if the family "
        "needs them. These tests are two-sided, and all form one Holm family of their own at "
        f"{study.analysis.alpha:g}."
    ) * (len(study.agents) > 1)


def _gate(study: Study) -> str:
    rule = study.capabilities
    if not rule.twins:
        return ""
    own = listed([f"{share:g} for {name}" for name, share in rule.thresholds.items()] or [""])
    return (
        f" Each agent's capability profile is measured in {listed(rule.twins)}, from its test "
        f"and from an exam of {rule.sequences} sequences, {rule.rounds} rounds of lessons and "
        f"evidence, {rule.choices} choices and {rule.puzzles} puzzles of each kind. Its "
        f"conjunctive gate requires {listed(rule.gated)}. Each threshold lies {rule.threshold:g} "
        f"of the way from a baseline to an oracle{f' ({own})' * bool(own)}, provided that they are "
        f"over {rule.least_span:g} apart. The gate passes if a profile's simultaneous one-sided "
        f"{100 * (1 - study.analysis.alpha):g}% bounds all clear their thresholds; they come from "
        "the same bootstrap, with an extra anchor of each indicator's worst value and Bonferroni's "
        "correction."
    )


def _ablations(study: Study) -> str:
    if not study.ablations:
        return ""
    named = [
        f"{name}{f' of {study.masked_channel}' * ABLATIONS[name].masks} "
        f"({ABLATIONS[name].proximal(study.evaluations[0])})"
        for name in study.ablations
    ]
    restored = " An ablation of coupling or of tags ends with development, and any other lasts."
    restored *= study.evaluations[0] is Evaluation.DEVELOPMENT
    return (
        f" Each ablation is set against A on a proximal measure and on both endpoints: "
        f"{listed(named)}. These {3 * len(named)} pooled contrasts have two-sided tests, in a Holm "
        f"family of their own at {study.analysis.alpha:g}. A proximal measure has an exact sign "
        f"test over the anchors.{restored}"
    )


def repeat_rule(study: Study) -> str:
    rule = study.repeats
    repeated = (
        "A stroke that the rig spoils is repeated once the table is at rest, up to "
        f"{counted(rule.most, 'time')}, by code that does not know the condition. A stop by hand "
        "never counts towards that."
        if rule.most
        else "A stroke that the rig spoils is not repeated, unless it was stopped by hand."
    )
    return (
        f"{repeated} The operator is called after {counted(rule.pause_after, 'spoiled stroke')} "
        "among the last 20. Only a trial that still fails while a stroke in free air succeeds is "
        "lost, and counts by intention to treat. Every repeat is logged and reported."
    )


def _repeats(results: Results) -> Iterator[str]:
    manifest, logged = results.folder.manifest, logbook.summary(results)
    if not (manifest.began_with_logbook or logged):
        return
    yield repeat_rule(manifest.study)
    if not manifest.began_with_logbook:
        yield "That rule held only once the run was resumed, as version 0.1 repeated no stroke."
    if manifest.registration and "repeats" not in manifest.registration.lock.terms.study:
        yield "The lock is older than that rule, and does not fix it."
    yield logged or "No stroke was repeated."


def _own_answers(results: Results) -> Iterator[str]:
    chose = results.twins.agent[results.twins.own_choices].unique()
    if len(chose) and results.folder.study.policy != "declared":
        yield f"The agent's own choices took the policy's place for {listed(chose)}."
    if len(gated := results.scores.agent[results.scores.own_partition.astype(bool)].unique()):
        yield f"The gate of Y_R took the agent's own partition for {listed(gated)}."
    if len(named := results.diagnoses.agent[results.diagnoses.own_diagnosis].unique()):
        yield f"Y_F took the agent's own diagnosis for {listed(named)}."


def sample_size(lock: Lock, ran: Study | None = None) -> str:
    study, sizing = lock.study(held_out=False), lock.terms.sizing
    if sizing is None:
        return f"No power analysis is on record for the sample size.{_few(ran or study)}"
    return (
        f"The planned {study.anchors} anchors a cell come from a simulation on the pilot "
        f"“{sizing.pilot_name}” (seed {sizing.pilot_seed}, {sizing.pilot_anchors} anchors a cell), "
        "which shares no anchor with the locked study. As locked, the weakest sized test has a "
        f"power of {sizing.power:.0%} at the minimum relevant effect of "
        + " ".join([f"{study.analysis.min_effect:g}.", *sizing.cautions])
        + _few(ran or study)
    )


def _few(study: Study) -> str:
    few = (
        f" The run, with {study.anchors} anchors a cell, is below the benchmark's floor of {FLOOR}."
    )
    return few * (study.anchors < FLOOR)


def _covered(lock: Lock) -> str:
    ours = "It covers the study, its assignments, the robot's profile and the code of ros2_twins."
    return " ".join([ours, *_agents_hashed(lock.terms.agents_sha256)])


def _agents_hashed(hashes: AgentHashes) -> Iterator[str]:
    for agent, files in hashes.items():
        if isinstance(files, str):
            yield (
                f"Of the agent {agent}, only the module that the study names was hashed, and "
                "nothing that it imports or reads."
            )
            continue
        names, more = list(files)[:_MOST_NAMED], len(files) - _MOST_NAMED
        yield (
            f"Of {owner(agent)}, {len(files)} file{' was' if len(files) == 1 else 's were'} "
            f"hashed, and no others: {listed(names + [f'{more} more'] * (more > 0))}."
        )


def methods_paragraph(results: Results) -> str:
    manifest, study, twins = results.folder.manifest, results.folder.study, results.twins
    parts = [
        f"We ran the Perceptual Twins Benchmark with ros2_twins {manifest.package_version}, "
        f"{RIGS[manifest.rig]}.",
        design(study),
        agents(study),
        analysis(study),
        *_own_answers(results),
        *_repeats(results),
        f"Of {results.assigned} assigned anchors, {len(results.anchors)} were analysed, with "
        f"version {__version__}; {twins.failed.sum()} of their {len(twins)} twins failed.",
    ]
    if added := [addition.agent for addition in manifest.additions]:
        how = "" if manifest.rig == "simulation" else ", on trials that had already been executed"
        parts.append(f"After the run had finished we added {listed(added)}{how}.")
    count = len(deviations(results))
    departed = f"{count or 'no'} deviation{'s' * (count != 1)}"
    if not (registration := manifest.registration):
        parts.append("The study was not locked beforehand.")
        if count:
            changed = "extended" if added else "resumed"
            parts.append(f"The run was {changed} with {departed} from what it began with.")
        return " ".join([*parts, *_agents_hashed(manifest.agents_sha256)])
    lock = registration.lock
    parts.append(
        f"The study was locked on {lock.locked_on} (SHA-256 {lock.sha256}), with {departed} since "
        f"in what the lock covers. {_covered(lock)}"
    )
    if lock.format == 1:
        parts.append(_OTHER_TEST_LOCKED)
    if not registration.held_out:
        return " ".join([*parts, sample_size(lock, study)])
    comes = "comes" if study.seed == lock.study(held_out=True).seed else "does not come"
    held_out = f"This is the held-out study, whose seed {comes} from that hash; it was not sized."
    return " ".join([*parts, held_out + _few(study)])


def _question(study: Study) -> str:
    if study.evaluations[0] is Evaluation.SUSTAINED:
        return (
            "Does an agent revise its categories, and find a fault, better for knowing the action "
            "(τ_tag), for choosing its experiments (τ_select), or because its commands cause their "
            "consequences (τ_couple)?"
        )
    frozen = study.analysis.primary is Evaluation.FROZEN
    return (
        f"Does an agent {'know its table' if frozen else 'revise its categories'}, and find a "
        "fault, better after a development in which it knew the action (τ_tag), chose its "
        "experiments (τ_select), or caused the consequences by its commands (τ_couple)?"
    )


def preregistration(lock: Lock) -> str:
    study, held_out, terms = lock.study(held_out=False), lock.study(held_out=True), lock.terms
    sections = {
        "Question": f"{_question(study)} The null hypotheses are that each contrast is "
        f"{'0' if study.analysis.two_sided else 'at most 0'} on each of two endpoints.",
        "Design": design(study),
        "Agents": agents(study),
        "Sample size and stopping": f"{sample_size(lock)} The run ends when every assigned anchor "
        "is finished, and cannot be extended. An interim look gives no tests, and is listed as a "
        "deviation.",
        "Confirmatory analysis": analysis(study),
        "Spoiled strokes": repeat_rule(study),
        "Exclusions": "Before any agent runs, a world or a fault that its records cannot identify "
        "is redrawn and counted, and so is a fault that would stop the arm. Afterwards nothing is "
        "excluded but a spoiled stroke, whose repeat takes its place. An anchor whose data are "
        "lost makes the run incomplete until it is recorded again.",
        "Held-out family": "The same design and analysis are run once on "
        f"{listed(held_out.families)}, with seed {held_out.seed}: the first 12 hexadecimal digits "
        "of this lock's hash. It has six tests of its own, and is never pooled with the others.",
        "Exploratory": "Everything else: contrasts within cells or agents, the other evaluations, "
        "baselines, the compute ledger, leakage probes, sensitivity analyses and Φr. A contrast "
        "that passes on one endpoint supports no claim about the other.",
        "The lock": _covered(lock),
    }
    hashes = {
        "lock": lock.sha256,
        "study": terms.study_sha256,
        "assignments": terms.assignments_sha256,
        "code": terms.code_sha256,
        "robot": terms.robot_sha256,
    }
    for agent, files in terms.agents_sha256.items():
        own = {"(its module)": files} if isinstance(files, str) else files
        hashes |= {f"{agent} {name}": value for name, value in own.items()}
    libraries = ", ".join(f"{name} {version}" for name, version in lock.libraries.items())
    blocks = [
        f"Preregistration: {' '.join(study.name.split())}",
        textwrap.fill(
            f"A study of the Perceptual Twins Benchmark, locked on {lock.locked_on} with "
            f"ros2_twins {lock.package_version} ({libraries}).",
            80,
        ),
        *(f"{title}\n{textwrap.fill(text, 80)}" for title, text in sections.items()),
        "\n".join(["SHA-256", *(f"{name:<12} {value}" for name, value in hashes.items())]),
    ]
    return "\n\n".join(blocks) + "\n"
