"""A throwaway Kafka broker and schema registry for tests.

with klamm.start(topics=["orders:6"]) as cluster:
    producer = Producer({"bootstrap.servers": cluster.bootstrap_servers})
"""

from ._cluster import Klamm, start
from ._errors import KlammError, WaitTimeoutError
from ._faults import Faults

__all__ = ["Faults", "Klamm", "KlammError", "WaitTimeoutError", "start"]
