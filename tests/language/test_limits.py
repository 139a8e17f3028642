import os
import pty
import re
import resource
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

from checker.engines.native import memory, visited
from checker.engines.native.cgroups import limited_groups
from checker.engines.native.threads import interruptible

CHECK = Path(sys.executable).with_name("check")
HUGE = ["--spec=cache", "--pods=6", "--nodes=3", "--engine=explore", "--no-symmetry"]


def read_until(terminal, wanted):
    seen = ""
    while not re.search(wanted, seen):
        seen += os.read(terminal, 4096).decode()
    return seen


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_progress_shows_on_a_terminal_and_a_signal_keeps_what_was_found(sent):
    ours, theirs = pty.openpty()
    command = [CHECK, *HUGE, "--max-memory=2G", "--verbose"]
    # A background job inherits an ignored SIGINT.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, text=True, preexec_fn=restore) as process:
        os.close(theirs)
        progress = read_until(ours, r"depth ([4-9]|\d\d), .* MiB")
        process.send_signal(sent)
        out, _ = process.communicate()
    os.close(ours)
    assert all(word in progress for word in ("states", "transitions/s"))
    assert process.returncode == 130
    assert "violated in 4 steps" in out
    assert "the run was interrupted; every trace of up to" in out
    assert "holds" not in out


@pytest.mark.parametrize(("revision", "status"), [("v1.9.0", 1), ("fixed", 3)])
@pytest.mark.slow_after(1)
def test_the_memory_limit_is_kept_and_the_depth_covered_is_given(revision, status):
    command = [CHECK, *HUGE, f"--revision={revision}", "--max-memory=200M"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        out, err = process.stdout.read(), process.stderr.read()
        _, code, usage = os.wait4(process.pid, 0)
    assert (os.waitstatus_to_exitcode(code), err) == (status, "")
    assert "the memory limit was reached; every trace of up to" in out
    assert "holds" not in out
    # A child starts with its parent's peak, so only a parent below the limit can tell.
    assert usage.ru_maxrss << 10 <= max(220 << 20, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10)


V1 = "40 36 0:36 {} /sys/fs/cgroup/memory rw,relatime shared:5 - cgroup cgroup rw,memory"
V2 = "46 36 0:42 {} /sys/fs/cgroup rw,relatime - cgroup2 cgroup2 rw"
CGROUPS = {
    "v2, own": ("0::/a/b", V2.format("/"), {"a/b/memory.max": 500 << 20, "a/memory.max": "max"}),
    "v2, ancestor": ("0::/a/b", V2.format("/"), {"a/b/memory.max": 900 << 20, "a/memory.max": 500 << 20}),
    "v2, namespace": ("0::/", V2.format("/"), {"memory.max": 500 << 20, "other/memory.max": 1}),
    "v2, shared": ("0::/a", V2.format("/"), {"a/memory.max": 700 << 20, "a/memory.stat": f"anon {300 << 20}"}),
    "v1, ancestor": ("5:cpu:/c\n4:memory:/a/b", V1.format("/"), {"memory/a/memory.limit_in_bytes": 500 << 20}),
    "v1, part mounted": ("4:memory:/pod/a", V1.format("/pod"), {"memory/a/memory.limit_in_bytes": 500 << 20}),
}


@pytest.mark.parametrize(("groups", "mount", "limits"), CGROUPS.values(), ids=CGROUPS)
def test_the_default_limit_respects_the_cgroups_of_the_process(monkeypatch, tmp_path, groups, mount, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": groups, "proc/self/mountinfo": mount}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "limited_groups", partial(limited_groups, tmp_path))
    monkeypatch.setattr(memory, "used_bytes", lambda: 100 << 20)
    assert (memory.room_left(), memory.default_limit()) == (400 << 20, 400 << 20)


def test_a_system_without_cgroups_has_no_such_limit(tmp_path):
    assert list(limited_groups(tmp_path)) == []


def test_windows_is_pointed_to_wsl():
    script = "import sys; from checker.cli.main import main; sys.platform = 'win32'; sys.exit(main([]))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "WSL" in done.stderr


@pytest.mark.parametrize(
    "size", [["--pods=1000000"], ["--pods=1000", "--nodes=1000"], ["--spec=shim", "--size=queue=100000"]]
)
def test_a_size_too_large_to_encode_is_refused(cli, size):
    output = cli(*size)
    assert (output.status, output.out) == (2, "")
    assert output.err.count("\n") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("flag", "megabytes", "status"), [("-v", 100, 2), ("-v", 440, 3), ("-d", 200, 3)])
@pytest.mark.slow_after(1)
def test_ulimit_ends_a_run_in_good_order(flag, megabytes, status):
    limited = f'ulimit {flag} {megabytes << 10} && exec "$@"'
    done = subprocess.run(["sh", "-c", limited, "sh", CHECK, *HUGE, "--revision=fixed"], capture_output=True, text=True)
    assert done.returncode == status
    if status == 2:
        assert re.fullmatch("error: cannot load the libraries .*\n", done.stderr)
    else:
        assert "the memory limit was reached; every trace of up to" in done.stdout


def test_states_that_move_as_they_grow_are_all_kept(monkeypatch, cli):
    flags = ["--spec=cache", "--pods=2", "--nodes=2", "--engine=explore", "--no-symmetry", "--workers=2"]
    expected = cli(*flags)
    monkeypatch.setattr(visited, "address_room", lambda: 1 << 40)
    monkeypatch.setattr(visited, "_FIRST_BITS", 2)
    assert cli(*flags) == expected
    assert "is violated" in expected.out


def test_a_long_call_is_left_on_a_signal_that_reaches_its_own_thread():
    released, outcome = threading.Event(), []

    def work():
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
        outcome.append(released.wait(60))

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interruptible(work)()
        assert not outcome
    finally:
        released.set()
        signal.signal(signal.SIGUSR1, previous)
