"""`weir run job.c`, its cache, `weir build`, and a job as a program."""

import os
import re
import subprocess

import pytest

from driver import BUILD, ROOT, SANITIZERS, example

PAYMENTS = "user_id,amount,timestamp\nada,1.50,1700000000000\nada,2.25,1700000000001\n"
SCALED = """
#include <weir/weir.h>
#include "my factor.h"
WEIR_RECORD(number, (int64, value));
WEIR_MAP(scale, number, number) { return (number){in->value * FACTOR}; }
WEIR_JOB(job, "scaled") { weir_output(weir_map(weir_input(job, number), scale)); }
"""


@pytest.fixture
def compilations(weir, tmp_path):
    """Makes `weir` compile through a wrapper that counts its calls."""
    calls, wrapper = tmp_path / "calls", tmp_path / "counting-cc"
    calls.touch()
    wrapper.write_text(f'#!/bin/sh\necho >>"{calls}"\nexec cc "$@"\n')
    wrapper.chmod(0o755)
    weir.env["CC"] = str(wrapper)
    return lambda: len(calls.read_text())


def test_a_job_is_compiled_again_only_when_what_it_is_made_from_changes(weir, tmp_path, compilations):
    def result(**options):
        return weir.run("job.c", stdin="value\n7\n", **options).rows[0]["value"], compilations()

    header = tmp_path / "my factor.h"
    (tmp_path / "job.c").write_text(SCALED)
    header.write_text("#define FACTOR 2\n")
    assert result() == ("14", 1)
    (tmp_path / "job.c").touch()
    assert result() == ("14", 1)

    before = header.stat()
    header.write_text("#define FACTOR 3\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert result() == ("21", 2)
    assert result(env={"WEIR_CFLAGS": "-DOTHER"}) == ("21", 3)


def test_a_file_saved_during_compilation_is_not_cached_as_the_old_code(weir, tmp_path):
    (tmp_path / "job.c").write_text(SCALED)
    (tmp_path / "my factor.h").write_text("#define FACTOR 2\n")
    wrapper = tmp_path / "editing-cc"
    wrapper.write_text('#!/bin/sh\ncc "$@" || exit\ngrep -q 5 my*.h || echo "#define FACTOR 5" >"my factor.h"\n')
    wrapper.chmod(0o755)
    assert weir.run("job.c", stdin="value\n7\n", env={"CC": str(wrapper)}).rows == [{"value": "35"}]


def test_runs_that_start_together_share_an_empty_cache(weir, tmp_path):
    (tmp_path / "in.csv").write_text(PAYMENTS)
    cache = {"WEIR_CACHE_DIR": str(tmp_path / "cache")}
    runs = [weir.start(example("user_totals"), "--input", "in.csv", env=cache) for _ in range(3)]
    assert [run.wait().rows[-1]["total"] for run in runs] == ["3.75"] * 3
    assert sorted(path.suffix for path in (tmp_path / "cache/jobs").iterdir()) == [".d", ".so"]


def test_a_cache_that_others_can_write_is_refused(weir, tmp_path):
    (tmp_path / "cache/jobs").mkdir(parents=True)
    (tmp_path / "cache/jobs").chmod(0o777)
    result = weir.run(example("user_totals"), env={"WEIR_CACHE_DIR": str(tmp_path / "cache")}, status=3)
    assert "closed to others" in result.stderr


MISTAKES = {
    "weir_set(ctx, count, 1.5);": "static assertion failed",
    "weir_set(ctx, count, in->id);": "static assertion failed",
    "weir_set(ctx, total, 1);": "static assertion failed",
    "weir_emit(out, *in);": "not the type that the function declares",
    "weir_list_add(ctx, count, 1);": "count_is_a_list_state",
    "weir_list_add(ctx, names, 1);": "static assertion failed",
    "weir_map_put(ctx, prices, 1, in->price);": "static assertion failed",
    "weir_emit_to(ctx, extras, *in);": "not the type of side output",
    "double wrong; weir_try_get(ctx, count, &wrong);": "",
    "no_such_function(ctx);": "implicit declaration",
    "weir_clear(ctx, in);": "incompatible pointer",
}
BEFORE_MISTAKE = """#include <weir/weir.h>
WEIR_RECORD(order, (string, id), (decimal, price));
WEIR_RECORD(receipt, (string, id), (decimal, price));
WEIR_VALUE_STATE(count, "count", int64);
WEIR_VALUE_STATE(total, "total", decimal);
WEIR_LIST_STATE(names, "names", string);
WEIR_MAP_STATE(prices, "prices", string, decimal);
WEIR_SIDE_OUTPUT(extras, "extras", receipt);
"""


def test_each_wrong_type_is_a_compile_error_at_its_line(weir):
    functions = [f"WEIR_PROCESS(f{i}, order, receipt) {{ {mistake} }}\n" for i, mistake in enumerate(MISTAKES)]
    job = weir.job(BEFORE_MISTAKE + "".join(functions))
    result = weir.run(job, status=2, env={"CC": "gcc", "WEIR_CFLAGS": "-ftrack-macro-expansion=0", "LC_ALL": "C"})
    errors = re.findall(r"job\.c:(\d+):\d+: error: (.*)", result.stderr)
    for line, (mistake, message) in enumerate(MISTAKES.items(), start=BEFORE_MISTAKE.count("\n") + 1):
        assert any(int(at) == line and message in text for at, text in errors), mistake
    assert min(int(at) for at, _ in errors) > BEFORE_MISTAKE.count("\n")
    assert result.stderr.endswith("does not compile\n")


def test_a_built_job_runs_without_a_compiler(weir, tmp_path):
    weir.command("build", example("user_totals"))
    result = weir.run("user_totals.so", stdin=PAYMENTS, env={"PATH": str(tmp_path)})
    assert result.rows[-1]["total"] == "3.75"
    assert "install gcc" in weir.run(example("user_totals"), env={"PATH": str(tmp_path)}, status=3).stderr


def test_a_failed_build_keeps_the_earlier_library(weir, tmp_path):
    (tmp_path / "job.so").write_text("earlier")
    assert "declares no job" in weir.command("build", weir.job("int nothing;\n"), status=2).stderr
    assert [path.read_text() for path in tmp_path.glob("job.so*")] == ["earlier"]


def test_a_job_built_for_another_version_is_refused(weir, tmp_path):
    older = "#undef WEIR_ABI_VERSION\n#define WEIR_ABI_VERSION 0\nWEIR_JOB"
    (tmp_path / "old.c").write_text(example("user_totals").read_text().replace("WEIR_JOB", older))
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{ROOT}/include", "old.c", "-o", "old.so"], cwd=tmp_path, check=True)
    assert "built for another version of Weir" in weir.run("old.so", status=2).stderr


@pytest.mark.parametrize(
    ("job", "message"), [("no.c", "cannot read"), ("in.csv", "not a job"), ("in.so", "cannot load")]
)
def test_what_is_not_a_job_is_refused(weir, tmp_path, job, message):
    for name in "in.csv", "in.so":
        (tmp_path / name).write_text(PAYMENTS)
    assert message in weir.run(job, status=2).stderr


def test_a_job_linked_as_a_program_takes_the_options_of_run(weir, tmp_path):
    weir.program = tmp_path / "totals"
    command = ["cc", example("user_totals"), f"-I{ROOT}/include", "-o", weir.program]
    command += [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lweir_main", "-lweir"]
    subprocess.run(command + ([f"-fsanitize={SANITIZERS}"] if SANITIZERS else []), check=True)
    assert weir.command("-p", 2, stdin=PAYMENTS).rows[-1]["total"] == "3.75"
    assert "--checkpoint-dir" in weir.command("--help").stdout


def test_the_library_exports_only_its_own_names():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "-j", BUILD / "libweir.so"], text=True).split()
    assert "weir_job_main" in listing
    assert [name for name in listing if not name.startswith("weir_")] == []
