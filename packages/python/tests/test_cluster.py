import json
import urllib.request
from pathlib import Path

import pytest

import klamm

SEED = Path(__file__).parents[2] / "testdata" / "seed.yaml"


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return json.load(response)


def test_options_reach_the_broker(cli):
    with klamm.start(brokers=2, topics=["orders"], settings={"num.partitions": 7, "auto.create.topics.enable": False}) as cluster:
        assert len(cluster.bootstrap_servers.split(",")) == 2
        assert cli(cluster, "topics").splitlines()[1].split()[:2] == ["orders", "7"]
        assert get(cluster.schema_registry_url + "/subjects") == []


def test_a_failed_start_raises_the_brokers_message():
    with pytest.raises(klamm.KlammError, match=r"num\.partitions.*many"):
        klamm.start(settings={"num.partitions": "many"})


def test_a_missing_binary_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("KLAMM_BINARY", str(tmp_path / "absent"))
    with pytest.raises(klamm.KlammError, match="absent"):
        klamm.start()


def test_reset_returns_to_the_seed(cli):
    with klamm.start(seed=SEED) as cluster:
        cli(cluster, "produce", "greetings", text="later\n")
        assert cli(cluster, "consume", "greetings", "-e").split() == ["hello", "later"]
        cluster.reset()
        assert cli(cluster, "consume", "greetings", "-e").split() == ["hello"]


def test_wait_ends_with_the_commit_and_uses_no_proxy(cli, monkeypatch):
    with klamm.start(topics="orders") as cluster:
        monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
        cli(cluster, "produce", "orders", text="one\n")
        cli(cluster, "groups", "reset", "billing", "-t", "orders", "--to", "earliest", "--execute")
        with pytest.raises(TimeoutError, match="billing"):
            cluster.wait("billing", timeout=0.05)
        cli(cluster, "groups", "reset", "billing", "-t", "orders", "--to", "latest", "--execute")
        cluster.wait("billing")
        with pytest.raises(klamm.WaitTimeoutError, match="billing"):
            cluster.wait("billing", stable=True, timeout=0.05)


def test_each_fault_reaches_the_broker(cli):
    with klamm.start(brokers=3, topics=["orders:1:3"], settings={"offsets.topic.num.partitions": 1}) as cluster:
        faults = cluster.faults

        def in_force(kind):
            return get(cluster.http_url + "/api/v1/faults")[kind]

        assert faults.move_leader("orders", 0, to=2) == 2
        cli(cluster, "groups", "reset", "billing", "-t", "orders", "--to", "earliest", "--execute")
        assert faults.move_coordinator(group="billing", to=1) == 1
        with pytest.raises(klamm.KlammError, match="nobody"):
            faults.rebalance("nobody")

        faults.hold(3, "orders")
        assert in_force("held") == [{"broker": 3, "topic": "orders"}]
        faults.release(3, "orders")
        assert in_force("held") == []

        rule = faults.disturb(delay=0.25, drop=True, api="Produce", topic="orders", client_id="app", broker=1, times=2)
        fields = {"delayMs": 250, "drop": True, "api": "Produce", "topic": "orders", "clientId": "app", "broker": 1, "times": 2}
        assert in_force("requests") == [{"id": rule, "hits": 0, **fields}]
        faults.disturb(fail="NOT_ENOUGH_REPLICAS", api="Produce")
        faults.clear(rule)
        assert [left["fail"] for left in in_force("requests")] == ["NOT_ENOUGH_REPLICAS"]
        faults.clear()
        assert in_force("requests") == []

        faults.stop(3)
        assert in_force("stopped") == [3]
        faults.restart(3)
        faults.kill(2)
        assert in_force("stopped") == [2]
