from ._api import Api


class Faults:
    """Makes a cluster misbehave. Brokers have ids from 1."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def stop(self, broker: int) -> None:
        """Stops a broker, after it has handed over its leaderships."""
        self._api.call("POST", "faults/stop", broker=broker)

    def kill(self, broker: int) -> None:
        """Stops a broker without telling the others."""
        self._api.call("POST", "faults/kill", broker=broker)

    def restart(self, *brokers: int) -> None:
        """Starts these brokers again, or all that are stopped."""
        self._api.call("POST", "faults/restart", brokers=brokers)

    def move_leader(self, topic: str, partition: int, *, to: int | None = None) -> int:
        """Gives a partition another leader, and returns its id."""
        return int(self._api.call("POST", "faults/move-leader", topic=topic, partition=partition, to=to)["broker"])

    def move_coordinator(self, *, group: str | None = None, transactional_id: str | None = None, to: int | None = None) -> int:
        """Gives a group or a transactional id another coordinator, and returns its id."""
        return int(self._api.call("POST", "faults/move-coordinator", group=group, transactionalId=transactional_id, to=to)["broker"])

    def hold(self, broker: int, topic: str | None = None) -> None:
        """Keeps a follower out of the ISR, in one topic or in all."""
        self._api.call("POST", "faults/hold", broker=broker, topic=topic)

    def release(self, broker: int, topic: str | None = None) -> None:
        """Ends a hold, and returns once the follower is back in the ISR."""
        self._api.call("POST", "faults/release", broker=broker, topic=topic)

    def rebalance(self, group: str) -> None:
        """Makes a group rebalance."""
        self._api.call("POST", "faults/rebalance", group=group)

    def disturb(
        self,
        *,
        delay: float = 0,
        fail: str | None = None,
        drop: bool = False,
        api: str | None = None,
        topic: str | None = None,
        client_id: str | None = None,
        broker: int | None = None,
        times: int | None = None,
    ) -> int:
        """Delays the replies to matching requests by seconds, fails them with an error, or drops them. Returns the rule's id."""
        effect = {"delayMs": round(delay * 1000), "fail": fail, "drop": drop}
        rule = self._api.call("POST", "faults/requests", **effect, api=api, topic=topic, clientId=client_id, broker=broker, times=times)
        return int(rule["id"])

    def clear(self, rule: int | None = None) -> None:
        """Ends one rule, or all rules and holds."""
        self._api.call("DELETE", "faults" if rule is None else f"faults/requests/{rule:d}")
