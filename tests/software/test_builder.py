"""The software disk's builder, run as Packer runs it. These tests boot nothing."""

import hashlib
import json
import sys
import tarfile

import pytest
from harness import paths
from harness.process import attempt, run


def run_builder(manifest, out):
    environment = f"PYTHONPATH={paths.REPO}/image/software"
    return attempt("env", environment, sys.executable, "-m", "mill_software", manifest, out)


@pytest.fixture
def build(tmp_path):
    def build(*packages):
        manifest = tmp_path / "manifest.toml"
        manifest.write_text('name = "test"\n' + "".join(f"[[package]]\n{p}\n" for p in packages))
        return run_builder(manifest, tmp_path / "out")

    return build


@pytest.fixture
def folder(tmp_path):
    def folder(name, *files, more=""):
        for file in files:
            (tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file).write_text(name)
        return f'name = "{name}"\nversion = "1"\nfolder = "{name}"\n{more}'

    return folder


@pytest.fixture
def tarball(tmp_path):
    (tmp_path / "tool").write_text("#!/bin/sh\n")
    (tmp_path / "tool").chmod(0o4700)
    with tarfile.open(tmp_path / "tool.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "tool", "tool-2.1/bin/tool")
    digest = hashlib.sha256((tmp_path / "tool.tar.gz").read_bytes()).hexdigest()
    return (
        f'name = "tool"\nversion = "2.1"\ntarball = "tool.tar.gz"\nsha256 = "{digest}"\nstrip = 1\n'
    )


def refusal(done):
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_packages_are_merged_into_one_disk(build, folder, tarball, tmp_path):
    search = 'environment.PATH = ["{prefix}/bin"]\n'
    done = build(
        tarball + search + 'module.TOOL = "{prefix}"',
        folder(
            "lib", "lib/a", more=search + 'libraries = ["{prefix}/lib"]\nsysenvironment.A = "b"'
        ),
    )
    assert done.returncode == 0, done.stderr
    disk = tmp_path / "out/disk.raw"

    def read(path):
        return run("debugfs", "-R", f"cat {path}", disk)

    assert run("blkid", "-p", "-ovalue", "-sLABEL", "-sTYPE", disk) == "BURRMILL_CNS\next4"
    assert read("etc/environment") == "export PATH=/opt/tool/2.1/bin:/opt/lib/1/bin:${PATH-}"
    assert read("etc/sysenvironment") == "export A=b"
    assert read("etc/ld.so.conf.d/lib-1.conf") == "/opt/lib/1/lib"
    assert "setenv TOOL /opt/tool/2.1" in read("etc/modulefiles/tool/2.1")
    assert "Mode:  0755" in run("debugfs", "-R", "stat tool/2.1/bin/tool", disk)
    listed = json.loads(read("etc/contents.json"))["packages"]
    assert [(p["name"], p["version"]) for p in listed] == [("tool", "2.1"), ("lib", "1")]

    # What Compute Engine imports is the disk that the lab attaches.
    assert disk.stat().st_size % (1 << 30) == 0
    assert disk.stat().st_size >= 4 << 30, "too small for a Hyperdisk"
    run("tar", "-xf", tmp_path / "out/disk.tar.gz", "-C", tmp_path)
    run("qemu-img", "compare", "-fraw", "-Fraw", disk, tmp_path / "disk.raw")


def test_a_manifest_of_the_first_release_builds_the_same_disk(tmp_path):
    released = paths.REPO / "tests/release/5d4e9c4/software"
    done = run_builder(released / "manifest.toml", tmp_path)
    assert done.returncode == 0, done.stderr
    run("debugfs", "-R", f"rdump etc {tmp_path}", tmp_path / "disk.raw")
    run("diff", "--recursive", released / "opt/etc", tmp_path / "etc")


def test_wrong_checksum_names_the_package_and_writes_nothing(build, tarball, tmp_path):
    with (tmp_path / "tool.tar.gz").open("ab") as file:
        file.write(b"\0")
    assert "tool 2.1: wrong checksum" in refusal(build(tarball))
    assert list((tmp_path / "out").iterdir()) == []


def test_changed_folder_fails_its_checksum(build, folder):
    package = folder("a", "file", more=f'sha256 = "{"0" * 64}"')
    assert "a 1: wrong checksum" in refusal(build(package))


@pytest.mark.parametrize("second", ["bin/run", "bin/run/inside", "bin"])
def test_two_claims_to_one_path_name_both_packages(build, folder, second):
    shared = 'prefix = "tools"'
    error = refusal(build(folder("a", "bin/run", more=shared), folder("b", second, more=shared)))
    assert "/opt/tools/bin" in error and "claimed by both a 1 and b 1" in error


def test_nothing_is_written_through_another_packages_link(build, folder, tmp_path):
    first = folder("a", "file")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "a/link").symlink_to(tmp_path / "elsewhere")
    assert "claimed by both" in refusal(build(first, folder("b", "f", more='prefix = "a/1/link"')))
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_package_may_not_replace_the_merged_files(build, folder):
    package = folder("a", "etc/environment", more='prefix = "."')
    assert "/opt/etc/environment is claimed by both a 1 and" in refusal(build(package))


def test_two_values_for_one_variable_name_both_packages(build, folder):
    a = folder("a", "f", more='environment.CC = "gcc"')
    b = folder("b", "f", more='sysenvironment.CC = "clang"')
    assert "CC is set differently by a 1 and b 1" in refusal(build(a, b))


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ('prefx = "a"', "a 1: `prefx` is not a known key"),
        ('prefix = "../etc"', "`prefix` must be a relative path"),
        ('environment.A = "$(date)"', "`A` has '$(date)'"),
        ('libraries = "lib"', "`libraries` must be of type list"),
        ('tarball = "a.tar"', "give one of"),
        ("= 1", "manifest.toml"),
    ],
)
def test_bad_manifest_is_explained(build, folder, more, complaint):
    assert complaint in refusal(build(folder("a", "file", more=more)))
