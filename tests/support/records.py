"""Traces as another writer would make them, and a small shop to read them against."""

import copy
import json

from support.schemas import check

REFERENCE = "ref:req:refunds"
PAYMENTS = """
def refund(amount):
    return amount


def refund_all(amounts):
    return sum(amounts)


def charge(amount):
    return amount
"""
REFUNDS = {"id": "refunds", "text": "Refunds are capped.", "code": [{"file": "payments.py", "symbols": ["refund"]}]}
NEXT = object()
"""As a step: a new action."""


def given(**fields):
    return {key: value for key, value in fields.items() if value is not None}


class Record:
    """Each method that adds an artifact returns its id. Keys given as None are left out."""

    def __init__(self, trace_id="trace-test", **top):
        self.document = {"trace_id": trace_id, "actions": [], "artifacts": [], **top}

    def copy(self):
        return copy.deepcopy(self)

    def __getitem__(self, name):
        return next(artifact for artifact in self.document["artifacts"] if artifact["artifact_id"] == name)

    def remove(self, name):
        self.document["artifacts"].remove(self[name])
        return self

    def list(self, key, *entries):
        self.document.setdefault(key, []).extend(entries)
        return self

    def step(self):
        actions = self.document["actions"]
        actions.append({"id": len(actions) + 1, "type": "Test", "rationale": f"by {self.document['trace_id']}"})
        return len(actions)

    def add(self, artifact_type, /, *, id=None, step=NEXT, parents=None, summary=None, **payload):
        artifacts = self.document["artifacts"]
        placed = given(producer_action_id=self.step() if step is NEXT else step, derived_from=parents, summary=summary)
        name = id or f"a{len(artifacts) + 1}"
        artifacts.append({"artifact_id": name, "artifact_type": artifact_type, **placed, "payload": given(**payload)})
        return name

    def result(self, status="passed", symbol="refund", *, by="tester", strength="tests", **more):
        """A ConformanceResult that is fresh unless `more` says otherwise."""
        payload = {
            "status": status,
            "target_symbol": symbol,
            "reference_artifact_id": REFERENCE,
            "target_artifact_id": REFERENCE,
            "oracle": given(id=by, oracle_type="tester", evidence_strength=strength),
            "fingerprint": given(subject_checksum="sha256:aa", subject_ref=symbol),
        }
        return self.add("ConformanceResult", **payload | more)

    def proof(self, status="proved", symbol="refund", description="never negative", *, number=None, **more):
        goal = self.add("VerificationGoal", target_symbol=symbol, description=description, goal_id=number)
        payload = {"goal_artifact_id": goal, "engine": "prover", "evidence_strength": "proof", "goal_id": number}
        return self.add("VerificationResult", status=status, **{"parents": [goal], **payload, **more})

    def residual(self, kind, about=None, **more):
        related = [about] if about else None
        return self.add(
            "Residual", **{"kind": kind, "statement": f"an {kind}", "related_artifact_ids": related, **more}
        )

    def model(self, reference=REFERENCE, *, name=None, version=None, **payload):
        entry = given(reference_artifact_id=reference, name=name, version=version, payload=payload or None)
        return self.list("reference_artifacts", entry)

    def declare(self, requirement="refunds", *symbols):
        items = [{"id": f"binding:{requirement}:{symbol}"} for symbol in symbols or ["refund"]]
        return self.list("goals", {"id": f"binding:{requirement}", "acceptance": items})

    def item(self, **item):
        """A goal g<n> with the one item `i`."""
        name = f"g{len(self.document.get('goals', ())) + 1}"
        return self.list("goals", {"id": name, "intent": name, "acceptance": [{"id": "i", **item}]})

    def mark(self, name, verdict="stale"):
        self.document.setdefault("artifact_freshness", {})[name] = verdict
        return name


def declared(*symbols, trace_id="trace-test"):
    return Record(trace_id).model().declare("refunds", *symbols)


class Shop:
    """A project with payments.py, read through the command line. Every output is held against its schema."""

    def __init__(self, project):
        self.project = project.write({"payments.py": PAYMENTS})
        self.require()

    def require(self, *requirements, **changes):
        """Write bindings.yaml: these requirements, or else REFUNDS with some keys changed."""
        listed = requirements or [given(**REFUNDS | changes)]
        self.project.write({"bindings.yaml": json.dumps({"requirements": listed}, indent=1)})
        return self

    def save(self, record, name="trace.json"):
        self.project.write({name: json.dumps(getattr(record, "document", record)).encode()})
        return name

    def overview(self, record, *, file=True):
        options = ["--file", "bindings.yaml"] if file else []
        done = self.project.ponens("trace", "overview", self.save(record), *options, "--json")
        assert done.status == 0, done.text
        found = check("overview", done.json())
        for requirement in found["requirements"]:
            steps = [step for step in found["next"] if step["requirement"] == requirement["id"]]
            assert requirement["state"] == "met" or "goal" in requirement or steps, "nothing says what to do"
        return found

    def requirement(self, record):
        return self.overview(record)["requirements"][0]

    def verdict(self, record):
        found = self.requirement(record)
        return found["state"], found["reason_code"]

    def item(self, record):
        """The state and reason code of the last goal item, read with no requirements file."""
        found = self.overview(record, file=False)["requirements"][-1]
        return found["state"], found["reason_code"]

    def gate(self, *records, options=()):
        return self.project.gate(*(self.save(one, f"{n}.json") for n, one in enumerate(records)), *options)

    def merge(self, *records):
        done = self.project.ponens("trace", "merge", *(self.save(one, f"{n}.json") for n, one in enumerate(records)))
        assert done.status == 0, done.text
        merged = Record()
        merged.document = done.json()
        return merged

    def losses(self, before, after):
        names = self.save(before, "before.json"), self.save(after, "after.json")
        done = self.project.ponens("trace", "integrity", *names, "--json")
        found = check("integrity", done.json())
        assert (done.status, found["ok"]) == ((3, False) if found["lost"] else (0, True))
        return found["lost"]


MET = ("met", None)
FAILED = ("failed", "failed")
NO_EVIDENCE = ("open", "no_evidence")
OUT_OF_DATE = ("out_of_date", "out_of_date")


def refusal(done):
    """The message of a command that refused its input."""
    assert (done.status, done.out) == (2, ""), done.text
    assert done.err.startswith("error: ") and "\nhint: " in done.err
    return done.err
