"""Tests each installation method. The clone is deleted before the installed program runs."""

import shutil
import subprocess

import pytest

from harness import Program
from harness.runner import ROOT


def run(*words, cwd=None):
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    top = tmp_path_factory.mktemp("install")
    clone, built = top / "clone", top / "clone/build-release"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run("./dev", "package", cwd=clone)
    assert "doctest" not in (built / "CMakeCache.txt").read_text()
    run("cmake", "--install", built, "--prefix", top / "source")
    (deb,), (archive,) = built.glob("*.deb"), built.glob("*.tar.gz")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    for library in ("libcurl", "libssl", "libuv", "libyaml-cpp", "liblua5.2", "libmimalloc"):
        assert library in depends
    run("dpkg-deb", "--extract", deb, top / "deb")
    (top / "archive").mkdir()
    run("tar", "-xf", archive, "-C", top / "archive", "--strip-components=1")
    shutil.rmtree(clone)
    return top


@pytest.mark.parametrize(
    ("prefix", "zsh"),
    [
        ("source", "site-functions"),
        ("deb/usr", "vendor-completions"),
        ("archive", "site-functions"),
    ],
)
def test_it_starts_a_sandbox_and_attaches_a_member(installed, prefix, zsh, tmp_path):
    share, programs = installed / prefix / "share", installed / prefix / "bin"
    for file in (
        "bash-completion/completions/musterctl",
        f"zsh/{zsh}/_musterctl",
        "fish/vendor_completions.d/musterctl.fish",
        "man/man1/musterctl-join.1",
    ):
        assert (share / file).is_file()
    musterctl, kubectl = Program(programs / "musterctl", tmp_path), Program("kubectl", tmp_path)
    kubectl.env["PATH"] += f":{programs}"
    member = ("member1", "--kubeconfig=lab/karmada.kubeconfig")
    member += ("--cluster-kubeconfig=lab/member1.kubeconfig",)
    try:
        musterctl("sandbox", "up", "--dir=lab", "--members=1", timeout=600).ok()
        assert musterctl("join", *member, "-o", "json").ok().json()["ready"]
        assert kubectl("muster", "unjoin", *member, "-o", "json").ok().json()["clusters"]
    finally:
        musterctl("sandbox", "down", "--dir=lab").ok()
