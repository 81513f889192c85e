"""Traces and policies for tests, written out or drawn at random."""

ACTIONS = ("ReadFile", "EditFile", "RunTests", "GitCommit", "Verify", "Decompose", "DefineVG", "DeleteFile")
ARTIFACTS = ("Diff", "VerificationResult", "ConformanceResult", "Decomposition", "IMLModel", "GeneratedTests")
WORDS = ("action", "gateway", "completed", "failed", "proved", "refuted", "passed", "high_stakes_path", "late_fee")
PATHS = ("a.py", "b.py", "payments/c.py", "d.py", "e.py")


def policy(formula, name="rule", severity="error", **more):
    fixed = {"kind": "temporal", "scope": "trace"}
    return {"policy_id": name, "name": name, **fixed, "severity": severity, "formula": formula, **more}


def artifact(name, kind="Diff", parents=(), step=None, **payload):
    return {
        "artifact_id": name,
        "artifact_type": kind,
        "derived_from": list(parents),
        "producer_action_id": step,
        "payload": payload,
    }


def document(*actions, artifacts=(), **more):
    """An action is its type, or a dictionary. They are numbered from 1."""
    numbered = [{"id": n} | ({"type": one} if isinstance(one, str) else one) for n, one in enumerate(actions, 1)]
    return {"trace_id": "t", "actions": numbered, "artifacts": list(artifacts), **more}


def on_file(kind, path, **more):
    return {"type": kind, "evidence": [{"type": "FileRef", "ref": path}], **more}


def random_document(random):
    actions, artifacts = [], []
    for step in range(1, random.randint(1, 12)):
        earlier = [one["artifact_id"] for one in artifacts]
        kind = random.choice(ACTIONS)
        action = on_file(kind, random.choice(PATHS)) if random.random() < 0.5 else {"type": kind}
        action["category"] = random.choice(["activity", "gateway", "reasoning"])
        action["rationale"] = random.choice(["", "cap the Late fee", "tidy up"])
        action["result_summary"] = random.choice(["", "3 passed", "1 FAILED", "Completed"])
        action["inputs"], action["outputs"] = random.sample(earlier, min(len(earlier), random.randint(0, 2))), []
        for _ in range(random.randint(0, 2)):
            parents = random.sample(earlier, min(len(earlier), random.randint(0, 2)))
            status = random.choice(["proved", "refuted", "passed", "failed"])
            artifacts.append(artifact(f"a{len(artifacts)}", random.choice(ARTIFACTS), parents, step, status=status))
            artifacts[-1]["name"] = random.choice([*PATHS, *"uvwxyz"])
            action["outputs"].append(artifacts[-1]["artifact_id"])
        actions.append(action)
    return document(*actions, artifacts=artifacts, trigger={"type": random.choice(["TaskReceived", "Other"])})


def random_formula(random, depth=3):
    def part():
        return random_formula(random, depth - 1)

    if depth == 0 or random.random() < 0.15:
        others = ("start_event", "end_event", "rationale != EMPTY", "VerificationResult(proved, refuted)")
        return random.choice([*ACTIONS, *ARTIFACTS, *WORDS, *others, "Verify(proved || failed)"])
    match random.randrange(8):
        case 0 | 1 | 2:
            return f"{random.choice(['G', 'F', 'P', 'P_chain', 'P_target', '!'])}({part()})"
        case 3:
            return f"count({part()}) {random.choice(['=', '!=', '<', '<=', '>', '>='])} {random.randrange(4)}"
        case _:
            joined = f"{part()} {random.choice(['->', '||', '&&', 'S_last'])} {part()}"
            return f"({joined})" if random.random() < 0.5 else joined
