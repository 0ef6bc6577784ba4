import gc
import os
import select
import socket
import subprocess
import sys

import pytest

import klamm


def connect(bootstrap_servers):
    host, port = bootstrap_servers.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def test_stop_ends_the_process_and_removes_its_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with klamm.start() as cluster:
        assert list(tmp_path.iterdir())
    cluster.stop()
    assert not list(tmp_path.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(cluster.pid, 0)
    with pytest.raises(klamm.KlammError, match="does not answer"):
        cluster.reset()


def test_a_log_longer_than_a_pipe_arrives_whole(capsys):
    with klamm.start(log_level="info") as cluster:
        for _ in range(1600):
            cluster.faults.clear()
    log = capsys.readouterr().err
    assert len(log) > 65536
    assert log.count("cleared all") == 1600


def test_a_cluster_outlives_the_last_reference_to_it():
    servers = klamm.start().bootstrap_servers
    gc.collect()
    (process,) = klamm._process._running
    connect(servers).close()
    process.stop()


FORKS = """
import os, sys, klamm
cluster = klamm.start()
if os.fork() == 0:
    cluster.stop()
    cluster.faults.clear()  # the parent's broker is still there
    print(cluster.pid, flush=True)
sys.stdin.read()
"""


def test_a_forked_child_neither_stops_the_broker_nor_keeps_it_alive():
    with subprocess.Popen([sys.executable, "-c", FORKS], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:
        broker = os.pidfd_open(int(runner.stdout.readline()))
        runner.kill()
        assert select.select([broker], [], [], 60)[0], "the broker outlived its parent"
        os.close(broker)
