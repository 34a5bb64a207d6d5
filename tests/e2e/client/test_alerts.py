"""Tests each rule in manifests/alerts.yaml with `promtool test rules`."""

import json
import re

import pytest
import yaml

from harness import Program
from harness.runner import ROOT

RULES = ROOT / "manifests/alerts.yaml"
DAY = 24 * 3600
FINDINGS = 'musterctl_doctor_findings{job="j",id="%s",severity="%s",member_cluster="m"}'
EXPIRY = 'musterctl_credential_expiry_timestamp_seconds{job="j",type="%s",member_cluster="m"}'
HELD = 'musterctl_held_evictions{job="j",member_cluster="m",reason="%s"}'
LEADER = 'musterctl_leader{job="j",instance="%s"}'
# For each alert: the series with a sample every minute, the last minute at which no alert may fire,
# and a minute at which only this one must.
CASES = {
    "MusterctlCriticalFinding": (
        {FINDINGS % ("agent-dead", "critical"): "_x5 1x9", FINDINGS % ("other", "info"): "1x20"},
        4,
        6,
    ),
    "MusterctlWarningFinding": ({FINDINGS % ("orphan-work", "warning"): "1x20"}, 14, 16),
    "MusterctlCredentialExpiresSoon": (
        {EXPIRY % "certificate": f"{3 * DAY + 600}x20", EXPIRY % "bootstrap-token": "60x20"},
        9,
        11,
    ),
    "MusterctlEvictionHeld": (
        {HELD % "NoDestination": "_x20 2x60", HELD % "VolumeKept": "1x80"},
        49,
        51,
    ),
    "MusterctlDoctorFailing": ({'musterctl_doctor_success{job="j"}': "0 0 1x7 0x30"}, 24, 26),
    "MusterctlDoctorStale": (
        {'musterctl_doctor_last_run_timestamp_seconds{job="j"}': "0x130"},
        119,
        121,
    ),
    "MusterctlNoLeader": ({LEADER % "a": "1x9 0x9", LEADER % "b": "0x20"}, 11, 13),
    "MusterctlDown": ({LEADER % "a": "1x4 stale", LEADER % "b": "0x4 1x4 stale"}, 11, 13),
    "MusterctlInternalErrors": ({'musterctl_internal_errors_total{job="j"}': "3x9 4x9"}, 9, 11),
}


def rules():
    [group] = yaml.safe_load(RULES.read_text())["groups"]
    return group["rules"]


def test_every_alert_has_a_case_and_uses_documented_metrics():
    assert [rule["alert"] for rule in rules()] == list(CASES)
    manual = (ROOT / "docs/monitoring.md").read_text()
    for rule in rules():
        for name in [rule["alert"], *re.findall(r"musterctl_\w+", rule["expr"])]:
            assert f"`{name}" in manual, name


@pytest.mark.parametrize("alert", CASES)
def test_an_alert_fires_when_it_is_due(alert, tmp_path):
    series, quiet, firing = CASES[alert]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    fired = [{"labels": f'{{alertname="{alert}"}}', "value": 1}]
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{quiet}m", "exp_samples": []},
            {"expr": query, "eval_time": f"{firing}m", "exp_samples": fired},
        ],
    }
    (tmp_path / "case.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [case]}))
    Program("promtool", tmp_path)("test", "rules", "case.yaml").ok()
