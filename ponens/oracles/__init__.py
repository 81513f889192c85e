"""Oracles produce evidence: provers, test commands, analyzers, monitors, judges and sign-offs."""

from ponens.oracles.analyzer import AnalyzerOracle
from ponens.oracles.attestor import AttestorOracle
from ponens.oracles.codelogician import CodeLogicianOracle
from ponens.oracles.contract import Oracle, oracle_type_for_kind
from ponens.oracles.crosshair import CrossHairOracle
from ponens.oracles.judge import JudgeOracle
from ponens.oracles.monitor import MonitorOracle
from ponens.oracles.registry import get_oracle, hookimpl, list_oracles, register_oracle, unregister_oracle
from ponens.oracles.tester import SubprocessTesterOracle
from ponens.trace.vocabulary import ORACLE_TYPES, STRENGTHS, strength_rank

__all__ = [
    "ORACLE_TYPES",
    "STRENGTHS",
    "AnalyzerOracle",
    "AttestorOracle",
    "CodeLogicianOracle",
    "CrossHairOracle",
    "JudgeOracle",
    "MonitorOracle",
    "Oracle",
    "SubprocessTesterOracle",
    "get_oracle",
    "hookimpl",
    "list_oracles",
    "oracle_type_for_kind",
    "register_oracle",
    "strength_rank",
    "unregister_oracle",
]
