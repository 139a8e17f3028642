"""`--cluster`, on clusters that these tests start themselves, on loopback."""

import ipaddress
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import psutil
import pytest
from spread_search import PROGRESS, SPEC, answer

pytest.importorskip("distributed", reason="needs the extra `cluster`")

from checker.cli import output as cli_output
from checker.engines.cluster import connection, host, search
from checker.engines.cluster.search import ClusterSearch
from checker.runs import audit

CHECK = [sys.executable, "-c", "from checker.cli.main import script; script()"]
LARGE = [
    "--spec=cache",
    "--revision=fixed",
    "--pods=5",
    "--nodes=3",
    "--no-symmetry",
    "--engine=explore",
    "--format=json",
]


@contextmanager
def started(workers):
    with ExitStack() as stack:
        yield connection.Cluster("local", workers, None, stack)._client


@pytest.fixture(scope="module")
def client():
    with started(3) as client:
        yield client


@pytest.fixture
def spec(tmp_path):
    (file := tmp_path / "laps.py").write_text(SPEC, encoding="utf-8")
    return file


@pytest.fixture
def check(cli, spec, monkeypatch):
    monkeypatch.setattr(search, "SPREAD_FROM", 5)
    return lambda *words: cli("--spec", spec, "--engine=explore", "--format=json", *words)


def on(client):
    return f"--cluster={client.scheduler.address}"


# One test, since each process of pytest that takes one would start the cluster.
def test_the_answer_is_that_of_one_process(check, cli, client, spec, tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "_LEAST_WORK", 0)
    for flags in ([], ["--reduce"], ["--no-symmetry", "--depth=9"], ["--first"]):
        spread = check(on(client), *flags)
        assert answer(spread) == answer(check(*flags)), flags
        [run] = spread.json["runs"]
        assert (
            sum(held := run["cluster"]["states_by_worker"]) == run["states"]
            and len(held) == 3
            and run["audited_states"]
        )

    shown = []
    with monkeypatch.context() as patch:
        patch.setattr(cli_output, "progress_display", lambda: nullcontext(lambda name, now: shown.append(now)))
        states = check(on(client)).json["runs"][0]["states"]
    assert (shown[-1].states, len(shown[-1].memory)) == (states, 3), "even short levels show in the bar"

    saved = f"--checkpoint={tmp_path / 'saved'}"
    outputs = [check(saved, "--depth=6"), check(saved, on(client), "--depth=12"), check(saved, "--depth=14")]
    outputs.append(check(saved, on(client)))
    assert [output.json["runs"][0].get("resumed_at_depth") for output in outputs] == [None, 6, 12, 14]
    assert answer(outputs[-1]) == answer(check())

    spec.write_text(SPEC + PROGRESS, encoding="utf-8")
    found = check(on(client)).json["runs"][0]["properties"][-1]
    assert (found["name"], found["verdict"]) == ("finishes", "inconclusive") and "not checked on a cluster" in found[
        "reason"
    ]

    spec.write_text(
        SPEC.replace("    w.at[worker] += 1", "    assert w.laps < 2\n    w.at[worker] += 1"), encoding="utf-8"
    )
    failed = check(on(client))
    assert failed.status == 2 and failed.err.count("take(") == check().err.count("take(") == 2
    assert not any(client.run(lambda dask_worker: list(host._hosts(dask_worker))).values())

    here = os.getpid()
    monkeypatch.setattr(connection, "identity", lambda: "0.2" if os.getpid() == here else "0.1")
    refused = check(on(client))
    assert refused.status == 2 and "has shimcheck 0.1, and this client has shimcheck 0.2" in refused.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "--spec=shim --property=bound-pod-is-allocated --property=nodes-agree",
        "--spec=accounting --only-new --revision=master --reduce",
        "--spec=restart --property=running-pod-survives",
        "--spec=app-map-race --property=no-data-race",
    ],
)
def test_our_specs(cli, client, monkeypatch, words):
    monkeypatch.setattr(search, "SPREAD_FROM", 20)
    words = [*words.split(), "--engine=explore", "--format=json"]
    spread = cli(*words, on(client))
    assert answer(spread) == answer(cli(*words)) and spread.json["runs"][0]["cluster"]["states_by_worker"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("seed", range(12))
def test_a_worker_that_is_killed_never_gives_holds(check, tmp_path, monkeypatch, seed):
    """Its nanny starts it again. The moment is any call to the workers: a level, a file, a trace or the audit."""
    chance, real, calls = random.Random(seed), ClusterSearch._on, []
    moment, saved = chance.randrange(1, 130), f"--checkpoint={tmp_path / 'saved'}"
    with started(2) as client:
        victim = chance.choice(sorted(client.run(os.getpid).values()))

        def kill_once(self, *arguments):
            calls.append(arguments)
            if len(calls) == moment:
                os.kill(victim, signal.SIGKILL)
            return real(self, *arguments)

        monkeypatch.setattr(ClusterSearch, "_on", kill_once)
        lost = check(on(client), saved)
        [run] = lost.json["runs"]
        assert "part of the cluster was lost" in run["cut_short"] and not run["complete"]
        assert {found["verdict"] for found in run["properties"]} <= {"inconclusive", "violated"}
        assert answer(check(on(client), saved)) == answer(check())


@contextmanager
def running(folder):
    """A real `check`, once it has saved a level from its workers."""
    command = [*CHECK, *LARGE, "--cluster=local", "--workers=2", f"--checkpoint={folder}"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, process_group=0)
    try:
        while not list(folder.glob("cache/*.1.states")):
            assert process.poll() is None, process.communicate()
            time.sleep(0.02)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.slow
def test_local_listens_on_loopback_and_ctrl_c_leaves_a_checkpoint(cli, tmp_path):
    with running(tmp_path) as process:
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        listening = [s.laddr.ip for member in family for s in member.net_connections() if s.status == "LISTEN"]
        assert listening and all(ipaddress.ip_address(address).is_loopback for address in listening)
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=60)
        assert (process.returncode, err) == (130, "") and "interrupted" in json.loads(out)["runs"][0]["cut_short"]
        assert not [p for p in psutil.wait_procs(family[1:], timeout=10)[1] if p.status() != psutil.STATUS_ZOMBIE]
    resumed = cli(*LARGE, "--depth=9", f"--checkpoint={tmp_path}")
    assert resumed.json["runs"][0]["resumed_at_depth"] and answer(resumed) == answer(cli(*LARGE, "--depth=9"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_worker_that_is_killed_in_the_middle_of_a_level(tmp_path, seed):
    chance = random.Random(seed)
    with running(tmp_path) as process:
        time.sleep(chance.uniform(0, 1.5))
        workers = [child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())]
        chance.choice(workers).kill()
        out, err = process.communicate(timeout=120)
    verdicts = {found["verdict"] for found in json.loads(out)["runs"][0]["properties"]}
    assert (process.returncode, verdicts) == (3, {"inconclusive"}) and "Traceback" not in err


def test_a_small_search_stays_in_one_place_and_checks_progress(cli, spec):
    spec.write_text(SPEC + PROGRESS, encoding="utf-8")
    output = cli("--spec", spec, "--cluster=Local", "--engine=explore", "--property=finishes")
    assert output.status == 0 and "ran in this process" in output.out


def test_without_dask_the_error_gives_the_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, connection.__name__)
    output = cli("--cluster=local")
    assert output.status == 2 and 'pip install ".[cluster]"' in output.err


def test_a_plain_check_does_not_import_dask():
    run = "from checker.cli.main import main; main(['--spec=cache', '--depth=0'])"
    code = f"import sys; {run}; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0


def test_an_address_that_is_none_is_named(cli):
    output = cli("--cluster=nonsense://x:y")
    assert output.status == 2 and "cannot reach a Dask scheduler at nonsense://x:y" in output.err
