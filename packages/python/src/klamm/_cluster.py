import os
from collections.abc import Iterable, Mapping

from ._api import Api
from ._faults import Faults
from ._process import Process


class Klamm:
    """A running cluster, as start returns it. Leaving its with block stops it."""

    def __init__(self, process: Process) -> None:
        addresses = process.await_ready()
        self.bootstrap_servers: str = addresses["bootstrapServers"]
        self.schema_registry_url: str = addresses["schemaRegistryUrl"]
        self.http_url: str = addresses["httpUrl"]
        self.pid: int = process.pid
        self._process = process
        self._api = Api(self.http_url)
        self.faults: Faults = Faults(self._api)

    def wait(self, group: str, *, stable: bool = False, timeout: float = 30) -> None:
        """Returns once the group has committed all that was produced before the call.

        With stable, returns once its members have their partitions instead. Raises WaitTimeoutError after timeout seconds.
        """
        self._api.call("POST", "wait", group=group, stable=stable, timeoutMs=round(timeout * 1000))

    def reset(self) -> None:
        """Returns the cluster to its seeded state. Clients stay connected."""
        self._api.call("POST", "reset")

    def stop(self) -> None:
        """Stops the cluster and deletes its data. A second call does nothing."""
        self._process.stop()

    def __enter__(self) -> "Klamm":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def start(
    *,
    brokers: int = 1,
    topics: Iterable[str] = (),
    settings: Mapping[str, str | int | float | bool] | None = None,
    seed: str | os.PathLike[str] | None = None,
    log_level: str = "warn",
) -> Klamm:
    """Starts a cluster on free loopback ports, and returns once it serves clients. It never outlives this process.

    Each topic is NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]], settings are Kafka's broker settings, and seed is a file
    for `klamm apply`. The log goes to sys.stderr. Raises KlammError if the cluster cannot start.
    """
    flags = ["--faults", f"--brokers={brokers}", f"--log-level={log_level}"]
    flags += [f"--topic={topic}" for topic in ([topics] if isinstance(topics, str) else topics)]
    flags += [f"--override={key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in (settings or {}).items()]
    if seed is not None:
        flags.append(f"--apply={os.fspath(seed)}")
    return Klamm(Process(flags))
