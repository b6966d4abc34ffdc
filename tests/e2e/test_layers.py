"""scripts/check-layers finds an include that goes the wrong way."""

import shutil
import subprocess

from driver import ROOT


def test_includes_may_only_go_down(tmp_path):
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/architecture.md", tmp_path / "docs")
    includes = {
        "src/cli/down.c": '"base/error.h"',
        "src/base/up.c": '"cli/config.h"',
        "src/storage/sideways.c": '"formats/format.h"',
        "src/state/heap/around.c": '"../../task/task.h"',
        "include/weir/private.h": '"base/error.h"',
    }
    for name, header in includes.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"#include {header}\n")
    result = subprocess.run([ROOT / "scripts/check-layers", tmp_path], capture_output=True, text=True)
    assert result.returncode == 1
    assert {line.split(":")[0] for line in result.stderr.splitlines()} == set(includes) - {"src/cli/down.c"}
