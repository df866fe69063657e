import os

import pytest

from cilint.engine import cache, inspection
from harness import WORKFLOW, job, write
from samples import MENDED, QUIET, SCRIPT, add_rule

CALLER = job("bash ci/build.sh")


@pytest.fixture
def folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.delenv("CILINT_NO_CACHE")
    monkeypatch.setenv("CILINT_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def dry_runs(monkeypatch):
    made, survey = [], inspection.survey
    monkeypatch.setattr(inspection, "survey", lambda *given: made.append(1) or survey(*given))
    return made


@pytest.mark.parametrize("format", ["text", "json", "github", "sarif", "gitlab"])
def test_a_second_run_gives_the_same_report_without_a_dry_run(
    run, tmp_path, folder, dry_runs, format
):
    write(tmp_path, CALLER, SCRIPT + "echo é\n" + "( " * 70 + "true" + " )" * 70)
    first = run("check", "--format", format)
    assert QUIET in first.out
    assert run("check", "--format", format) == first
    assert len(dry_runs) == 1


def test_an_edit_to_a_file_that_ci_does_not_read_keeps_the_result(run, tmp_path, folder, dry_runs):
    write(tmp_path, CALLER, SCRIPT, {"model.py": "a = 1"})
    run("check")
    write(tmp_path, {"model.py": "a = 2"})
    assert run("check").code == 1
    assert len(dry_runs) == 1


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(run, tmp_path, folder):
    write(tmp_path, CALLER, SCRIPT.replace("install", "install   "))
    before = (tmp_path / "ci/build.sh").stat()
    assert run("check").code == 1
    write(tmp_path, MENDED)
    os.utime(tmp_path / "ci/build.sh", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run("check").code == 0


@pytest.mark.parametrize("place", [".", WORKFLOW])
def test_a_file_that_comes_or_goes_is_seen(run, tmp_path, folder, place):
    write(tmp_path, CALLER)
    assert run("check", place).code == 0
    write(tmp_path, SCRIPT)
    assert run("check", place).code == 1
    (tmp_path / "ci/build.sh").unlink()
    assert run("check", place).code == 0


def test_the_configuration_the_baseline_and_the_choice_of_rules_are_seen(run, tmp_path, folder):
    write(tmp_path, CALLER, SCRIPT, {".cilint.toml": ""})
    (tmp_path / ".cilint-baseline.json").write_text('{"version": 1, "findings": []}')
    assert run("check").code == 1
    assert run("check", "--ignore", QUIET).code == 0
    write(tmp_path, {".cilint.toml": f'severity.{QUIET} = "note"'})
    assert run("check").code == 0
    write(tmp_path, {".cilint.toml": ""})
    assert run("check").code == 1
    run("baseline")
    assert run("check").code == 0


def test_a_pipeline_that_only_bears_on_the_fix_is_seen(run, tmp_path, folder, dry_runs):
    write(tmp_path, CALLER, SCRIPT, {".github/workflows/other.yml": CALLER[WORKFLOW]})
    write(tmp_path, {"ci/cuda.sh": "nvcc a.cu"})
    run("check", WORKFLOW)
    count = len(dry_runs)
    write(tmp_path, {"ci/cuda.sh": "nvcc b.cu"})
    run("check", WORKFLOW)
    assert len(dry_runs) == 2 * count


def test_another_installation_starts_anew(run, tmp_path, folder, dry_runs, monkeypatch):
    package = write(folder / "package", {"facts/cuda.toml": "old"})
    monkeypatch.setattr(cache, "_PACKAGE", package)
    write(tmp_path, CALLER, SCRIPT)
    run("check")
    write(package, {"facts/cuda.toml": "newer"})
    run("check")
    assert len(dry_runs) == 2


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: b"\xff", lambda old: b""])
def test_a_damaged_entry_is_passed_over(run, tmp_path, folder, damage):
    write(tmp_path, CALLER, SCRIPT)
    first = run("check")
    [entry] = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert run("check") == first


def test_a_folder_that_cannot_be_made_is_no_error(run, tmp_path, folder, monkeypatch):
    write(tmp_path, CALLER, SCRIPT)
    monkeypatch.setenv("CILINT_CACHE_DIR", str(tmp_path / "ci/build.sh/cache"))
    outcome = run("check")
    assert (outcome.code, outcome.err) == (1, "")


def test_a_fault_is_not_kept(run, tmp_path, folder, monkeypatch):
    write(tmp_path, CALLER, SCRIPT)
    add_rule(monkeypatch, "broken", lambda survey: 1 / 0)
    assert run("check").code == 2
    assert not list(folder.iterdir())


def test_no_cache_neither_reads_nor_writes(run, tmp_path, folder, dry_runs):
    write(tmp_path, CALLER, SCRIPT)
    run("check", "--no-cache")
    assert not list(folder.iterdir())
    run("check")
    run("check", "--no-cache")
    assert len(dry_runs) == 3


def test_a_cache_inside_the_repository_is_not_taken_for_its_source(
    run, tmp_path, folder, monkeypatch
):
    monkeypatch.setenv("CILINT_CACHE_DIR", str(tmp_path / ".cache"))
    write(tmp_path, CALLER, MENDED.replace("CLANG_LLD", "CLANG_LDD"))
    assert "flag-misspelt" in run("check").out
    assert "flag-misspelt" in run("check", "--select", "flags").out


def test_only_the_newest_entries_are_kept(run, tmp_path, folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    write(tmp_path, CALLER, SCRIPT)
    (folder / "notes.txt").write_text("not ours")
    for family in ("arch", "build", "flags"):
        run("check", "--select", family)
    assert sorted(path.suffix for path in folder.iterdir()) == [*[".cilint-result"] * 2, ".txt"]


def test_where_a_link_leads_is_seen(run, tmp_path, folder, dry_runs):
    write(tmp_path, CALLER, {"ci/a.txt": SCRIPT, "ci/b.txt": SCRIPT})
    for target in ("a.txt", "b.txt"):
        (tmp_path / "ci/build.sh").unlink(missing_ok=True)
        (tmp_path / "ci/build.sh").symlink_to(target)
        assert run("check").code == 1
    assert len(dry_runs) == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_a_fifo_or_a_link_in_place_of_an_entry_is_replaced(run, tmp_path, folder):
    write(tmp_path, CALLER, SCRIPT, {"kept.txt": "kept"})
    first = run("check")
    [entry] = folder.iterdir()
    for make in (os.mkfifo, lambda path: path.symlink_to(tmp_path / "kept.txt")):
        entry.unlink()
        make(entry)
        assert run("check") == first
        assert entry.lstat().st_mode == 0o100600
    assert (tmp_path / "kept.txt").read_text() == "kept"


def test_a_tilde_in_the_name_of_the_folder_is_the_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("CILINT_CACHE_DIR", "~/kept")
    assert cache.usual_folder() == folder / "kept"


def test_a_character_that_is_escaped_in_halves_is_shown_whole(run, tmp_path, folder):
    write(tmp_path, {".gitlab-ci.yml": '"gpu \\ud83d\\ude80": {script: bash ci/build.sh}'}, SCRIPT)
    first = run("check")
    assert "gpu 🚀" in first.out
    assert run("check") == first
