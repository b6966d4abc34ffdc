"""Prometheus's own checks of the metrics and the alert rules."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from monitoring import Shop

from driver import ROOT
from servers import cached

RULES = ROOT / "deploy/alerts.yml"


@pytest.fixture(scope="module")
def promtool():
    def unpack(directory):
        """Installing the package would start a server."""
        directory.mkdir(exist_ok=True)
        subprocess.run(["apt-get", "-qq", "download", "prometheus"], cwd=directory, check=True)
        subprocess.run(["dpkg-deb", "--extract", *directory.glob("*.deb"), directory], check=True)

    def run(*arguments, stdin=None):
        done = subprocess.run([program, *arguments], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    program = shutil.which("promtool") or cached("prometheus", unpack) / "usr/bin/promtool"
    return run


def test_promtool_accepts_the_metrics_and_the_rules_and_manual_name_them(promtool, weir):
    shop = Shop(weir, "--state-backend", "rocksdb", "-p", 2)
    shop.sell([('a"\\\n}', item) for item in range(500)] + [(f"u{number}", 1) for number in range(100)])
    metrics = shop.when(lambda metrics: metrics.series("finding"))
    promtool("check", "metrics", stdin=metrics.text)
    names = set(re.findall(r"^# TYPE (\w+)", metrics.text, re.M))
    assert set(re.findall(r"weir_\w+", RULES.read_text())) <= names
    documented = set(re.findall(r"weir_\w+", (ROOT / "docs/monitoring.md").read_text()))
    assert {name for name in names if not name.startswith("weir_job_")} <= documented


def test_the_rules_are_valid_and_fire_when_they_should(promtool):
    promtool("check", "rules", RULES)
    promtool("test", "rules", Path(__file__).parent / "alerts_test.yml")
