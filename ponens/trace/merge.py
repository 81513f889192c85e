"""Joining traces: shards, matrix jobs, or a recorded trace and a committed one.

The inputs are put in an order of their own, so the order in which they are given decides nothing. Steps
within a trace keep their order. Between traces there is none, so bad news that an input still holds is
moved to a last step, where no pass from another input can supersede it.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ponens.files import Json, canonical, digest_of
from ponens.trace.model import Artifact, Trace
from ponens.trace.store import KEY, VERSION
from ponens.trace.vocabulary import PASSING, RESULT_TYPES

_NAMING_KEYS = frozenset(
    {
        *("artifact_id", "derived_from", "inputs", "outputs", "supersedes", "related_artifact_ids", "target_id"),
        *("target_artifact_id", "goal_artifact_id", "residual_id", "evidence_artifact_ids", "violating_artifact_ids"),
    }
)
_STEP_KEYS = frozenset(
    {"producer_action_id", "action_ids", "checked_at_action_id", "evidence_action_ids", "violating_action_ids"}
)
_NOT_CONTENT = ("artifact_id", "producer_action_id", "derived_from")
_KEEP_LAST = {"type": "Merge", "category": "activity", "rationale": "results that no other trace can supersede"}


def content_digest(artifact: Json) -> str:
    """Of what an artifact says, leaving out the ids and steps that a merge may change."""
    said = {key: value for key, value in artifact.items() if key not in _NOT_CONTENT}
    if isinstance(payload := said.get("payload"), dict):
        said["payload"] = {key: value for key, value in payload.items() if key not in _NAMING_KEYS}
    return digest_of(said, 8)


def alias(artifact: Json) -> str:
    """The id that a merge gives an artifact when another trace uses its id for something else."""
    return f"{artifact['artifact_id']}~{content_digest(artifact)}"


def _rewrite(value: Any, keys: frozenset[str], mapping: dict[Any, Any]) -> None:
    if isinstance(value, list):
        for item in value:
            _rewrite(item, keys, mapping)
    elif isinstance(value, dict) and not (KEY in value and "oracle" in value):
        for key, item in value.items():
            if key in keys and isinstance(item, list):
                value[key] = [mapping.get(one, one) if isinstance(one, str | int) else one for one in item]
            elif key in keys and isinstance(item, str | int):
                value[key] = mapping.get(item, item)
            elif key != KEY:
                _rewrite(item, keys, mapping)


def _separate_ids(documents: list[Json]) -> None:
    contents: dict[str, set[str]] = defaultdict(set)
    for document in documents:
        for artifact in document["artifacts"]:
            contents[artifact["artifact_id"]].add(content_digest(artifact))
        for residual in document.get("residuals") or ():
            contents[str(residual.get("residual_id"))].add(content_digest(residual))
    for document in documents:
        legacy = [
            residual | {"artifact_id": residual.get("residual_id")} for residual in document.get("residuals") or ()
        ]
        renamed = {
            artifact["artifact_id"]: alias(artifact)
            for artifact in (*legacy, *document["artifacts"])
            if len(contents.get(artifact["artifact_id"], ())) > 1 or alias(artifact) in contents
        }
        if renamed:
            _rewrite(document, _NAMING_KEYS, renamed)
            marks = document.get("artifact_freshness") or {}
            marks.update({renamed[name]: marks[name] for name in marks.keys() & renamed.keys()})


def _join_steps(documents: list[Json]) -> list[Json]:
    """An action that several inputs share, because they grew from one trace, is kept once."""
    actions: list[Json] = []
    known: dict[tuple[str, int], int] = {}
    for document in documents:
        produced: dict[object, list[str]] = defaultdict(list)
        for artifact in document["artifacts"]:
            produced[artifact.get("producer_action_id")].append(artifact["artifact_id"])
        listed = {action["id"]: action for action in document["actions"]}
        repeats: dict[str, int] = defaultdict(int)
        steps: dict[int, int] = {}
        for step in sorted(listed.keys() | {step for step in produced if isinstance(step, int)}):
            action = listed.get(step, {"type": "Merge", "rationale": "a step that its trace did not list"})
            content = canonical([action | {"id": None}, action.get("outputs") or sorted(produced[step])])
            repeats[content] += 1
            if (content, repeats[content]) not in known:
                known[content, repeats[content]] = len(actions) + 1
                actions.append(action | {"id": len(actions) + 1})
            steps[step] = known[content, repeats[content]]
        _rewrite({key: value for key, value in document.items() if key != "actions"}, _STEP_KEYS, steps)
    return actions


def _last_words(trace: Trace) -> dict[tuple[object, ...], list[Artifact]]:
    """For each thing that other writers checked, their results, the latest first."""
    streams: dict[tuple[object, ...], list[Artifact]] = defaultdict(list)
    for artifact in sorted(trace.artifacts, key=lambda artifact: -(artifact.step or 0)):
        payload = artifact.payload
        if artifact.type in RESULT_TYPES and not payload.stamp:
            about = (payload.target_symbol, payload.entry_symbol, payload.reference_artifact_id, str(payload.label))
            streams[artifact.type, payload.oracle and payload.oracle.id, *about].append(artifact)
    return streams


def _unanswered(documents: list[Json]) -> set[str]:
    """Results that did not pass and are the last word of an input, where another input has a word too."""
    views = [_last_words(Trace(document)) for document in documents]
    found: set[str] = set()
    for stream in {stream for view in views for stream in view}:
        histories = [view[stream] for view in views if stream in view]
        superseded = {a.id for history in histories for a in history if a.step != history[0].step}
        last = {a.id: a for history in histories for a in history if a.id not in superseded}
        if any(not last.keys() <= {a.id for a in history} for history in histories):
            said = ((a, str(a.payload.status or a.payload.disposition).lower()) for a in last.values())
            found.update(
                a.id for a, status in said if a.step is not None and (status not in PASSING or a.payload.failed)
            )
    return found


def _union(lists: Iterable[Any], key: Callable[[Any], object] = canonical) -> list[Any]:
    found: dict[object, Any] = {}
    for listed in lists:
        for item in listed or ():
            found.setdefault(key(item), item)
    return list(found.values())


def _join_goals(documents: list[Json]) -> list[Json]:
    goals: dict[str, Json] = {}
    for goal in (goal for document in documents for goal in document.get("goals") or ()):
        name = str(goal.get("id"))
        first = goals.get(name)
        if first and first.get("intent") != goal.get("intent") and KEY not in goal and not name.startswith("binding:"):
            name = f"{name}~{digest_of(goal.get('intent'), 8)}"
            goal = goal | {"id": name}
        if (first := goals.setdefault(name, goal)) is not goal:
            ours = KEY in goal or name.startswith("binding:")
            items = (first.get("acceptance"), goal.get("acceptance"))
            first["acceptance"] = _union(items, (lambda item: item.get("id")) if ours else canonical)
    return list(goals.values())


def _join_references(documents: list[Json]) -> list[Json]:
    """Where inputs disagree about a model, none is trusted: results that cite a checksum or version go stale."""
    joined: dict[str, Json] = {}
    for reference in (r for document in documents for r in document.get("reference_artifacts") or ()):
        first = joined.setdefault(reference["reference_artifact_id"], reference)
        if first is not reference:
            ours, theirs = first.get("payload") or {}, reference.get("payload") or {}
            for mine, other, key in ((first, reference, "version"), (ours, theirs, "checksum")):
                if values := sorted(
                    {part for side in (mine, other) for part in (side.get(key) or "").split(" | ") if part}
                ):
                    mine[key] = " | ".join(values)
            findings = _union((ours.get("findings"), theirs.get("findings")))
            payload = theirs | ours | ({"findings": findings} if findings else {})
            first.update(reference | first | ({"payload": payload} if payload else {}))
    return list(joined.values())


def _join_rest(documents: list[Json]) -> Json:
    merged: Json = {}
    for document in documents:
        for key, value in document.items():
            if merged.get(key) is None:
                merged[key] = value
            elif isinstance(value, list) and isinstance(merged[key], list):
                merged[key] = _union((merged[key], value))
            elif key == "artifact_freshness" and value:
                merged[key] = value | merged[key] | {name: mark for name, mark in value.items() if mark != "fresh"}
            elif isinstance(value, dict) and isinstance(merged[key], dict):
                merged[key] = value | merged[key]
    return merged


def merge_traces(traces: Sequence[Trace]) -> Json:
    """A new dictionary; the inputs are left as they are."""
    texts = {canonical(trace.document | {"timestamp": None}): trace for trace in traces}
    # Longer histories come first, and pytest's traces last, as CI records them after anything that is committed.
    order = sorted(texts, key=lambda text: (bool(texts[text].store.runs), -len(texts[text].steps), text))
    documents: list[Json] = [json.loads(json.dumps(texts[text].document)) for text in order]
    if len(documents) == 1:
        return documents[0]
    _separate_ids(documents)
    unanswered = _unanswered(documents)
    actions = _join_steps(documents)
    artifacts = _union((document["artifacts"] for document in documents), lambda artifact: artifact["artifact_id"])
    if unanswered:
        actions.append({"id": len(actions) + 1, **_KEEP_LAST})
        for artifact in artifacts:
            if artifact["artifact_id"] in unanswered:
                artifact["producer_action_id"] = len(actions)
    sections = [document.pop(KEY) for document in documents if KEY in document]
    joined = {"goals": _join_goals(documents), "reference_artifacts": _join_references(documents)}
    merged = _join_rest([document | {"actions": [], "artifacts": []} for document in documents])
    merged |= {"actions": actions, "artifacts": artifacts} | {key: value for key, value in joined.items() if value}
    if sections:
        objects = {name: value for section in sections for name, value in section.get("objects", {}).items()}
        runs = sorted({name for section in sections for name in section.get("runs", ())})
        merged[KEY] = {"version": VERSION, "runs": runs, "objects": objects}
    return merged
