"""Weir as others get it: installed, as a Debian package, and from their own builds."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from driver import BUILD, ROOT, example

PAYMENTS = "user_id,amount,timestamp\nada,1.50,1700000000000\nada,2.25,1700000000001\n"


def shell(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def tools():
    shell(ROOT / "scripts/install-packages", "dpkg-dev", "file", "fish", "git", "groff-base", "zsh")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards."""
    home = tmp_path_factory.mktemp("installed")
    shell("cmake", "--install", BUILD, "--prefix", home / "first")
    return (home / "first").rename(home / "moved")


def assert_sums(weir, program, *arguments):
    weir.program = program
    assert weir.command(*arguments, stdin=PAYMENTS).rows[-1]["total"] == "3.75"


def assert_stands_alone(weir, prefix):
    """It runs a job with nothing from the checkout."""
    job = shutil.copy(prefix / "share/doc/weir/examples/user_totals.c", weir.directory)
    weir.env["WEIR_CACHE_DIR"] = str(weir.directory / "cache")
    assert_sums(weir, prefix / "bin/weir", "run", job)
    [files_compiled] = (path.read_text() for path in weir.directory.glob("cache/jobs/*.d"))
    assert f"{prefix}/include/weir/weir.h" in files_compiled
    assert str(ROOT) not in files_compiled + shell("ldd", prefix / "bin/weir")


def test_an_installed_weir_runs_a_job(weir, prefix):
    assert_stands_alone(weir, prefix)


def test_the_debian_package_holds_a_working_weir(weir, tmp_path):
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    [package] = tmp_path.glob("weir_*.deb")
    dependencies = shell("dpkg-deb", "--field", package, "Depends")
    assert "libmicrohttpd" in dependencies
    assert "gcc" in dependencies
    shell("apt-get", "install", "--simulate", package)
    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_stands_alone(weir, tmp_path / "root/usr")


def test_pkg_config_links_a_job(weir, prefix, tmp_path):
    [description] = prefix.rglob("weir.pc")
    flags = shell("pkg-config", "--cflags", "--libs", description).split()
    shell("cc", example("user_totals"), "-lweir_main", *flags, f"-Wl,-rpath,{description.parents[1]}", cwd=tmp_path)
    assert_sums(weir, tmp_path / "a.out")


def build_consumer(tmp_path, *options):
    shutil.copy(Path(__file__).parent / "consumer/CMakeLists.txt", tmp_path)
    shutil.copy(example("user_totals"), tmp_path / "job.c")
    shell("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", *options)
    shell("cmake", "--build", tmp_path / "build", "--parallel", os.cpu_count())
    return tmp_path / "build"


def test_find_package(weir, prefix, tmp_path):
    build = build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_sums(weir, build / "totals")
    assert_sums(weir, prefix / "bin/weir", "run", build / "libjob.so")


def test_fetch_content(weir, tmp_path):
    commit = shell("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    build = build_consumer(tmp_path, f"-DWEIR_URL={ROOT.as_uri()}", f"-DWEIR_COMMIT={commit}")
    assert_sums(weir, build / "totals")
    assert_sums(weir, build / "_deps/weir-build/weir", "run", "job.c")


def test_the_manual_page_is_well_formed(prefix):
    page = subprocess.run(
        ["groff", "-man", "-Tascii", "-P-cbou", "-ww", prefix / "share/man/man1/weir.1"], capture_output=True, text=True
    )
    assert page.stderr == ""
    assert "-p, --parallelism N" in page.stdout


def test_fish_and_zsh_complete(weir, prefix):
    env = weir.env | {"PATH": f"{prefix}/bin:{weir.env['PATH']}"}
    script = f"source {prefix}/share/fish/vendor_completions.d/weir.fish; complete -C 'weir run --state-backend '"
    assert shell("fish", "--no-config", "-c", script, env=env).split() == ["heap", "rocksdb"]
    script = f"""
        zmodload zsh/zpty
        zpty terminal zsh -f
        zpty -w terminal 'fpath=({prefix}/share/zsh/vendor-completions $fpath); autoload compinit; compinit -uD'
        zpty -w terminal $'weir run --state-backend ro\\t'
        zpty -r terminal screen '*rocksdb*'
    """
    shell("zsh", "-fc", script, env=env, timeout=20)
