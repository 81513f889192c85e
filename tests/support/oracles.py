"""Asking oracles from tests."""

import json
import sys

from ponens.oracles import Oracle
from support.schemas import check


def python(code):
    return [sys.executable, "-S", "-c", code]


def exits(status, **more):
    return {"command": python(f"raise SystemExit({status})"), **more}


def verify(project, oracle, target=None, *options, requirement=None, trace="trace.json", env=None):
    """Whatever is recorded must be a valid trace."""
    options += ("--requirement", requirement) if requirement else ()
    done = project.ponens("verify", trace, "--oracle", oracle, "--target", json.dumps(target or {}), *options, env=env)
    if done.status != 2:
        check("trace", project.trace(trace))
        valid = project.ponens("trace", "validate", "--strict", trace)
        assert valid.status == 0, valid.text
    return done


def last_payload(project):
    return project.trace()["artifacts"][-1]["payload"]


def standing(project, name, *arguments):
    found = project.requirement(name, *arguments)
    return found["state"], found["reason_code"]


class Says(Oracle):
    """Returns what it was given, as the results of an oracle with these attributes."""

    id = "says"
    evidence_strength = "proof"

    def __init__(self, *payloads, artifact_type="VerificationResult", **attributes):
        self.artifacts = [{"artifact_type": artifact_type, "payload": payload} for payload in payloads]
        vars(self).update(attributes)

    def invoke(self, target, context=None):
        return self.artifacts
