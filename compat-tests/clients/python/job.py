"""The job on the command line, and what the three Python drivers share."""

import base64
import json
import signal
import ssl
import sys
import threading
import time
from types import SimpleNamespace

job = SimpleNamespace(**json.loads(sys.argv[1]))
USER, PASSWORD = "alice", "alice-secret"

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())


def protocol():
    if job.ca:
        return "SASL_SSL"
    return "SASL_PLAINTEXT" if job.mechanism else "PLAINTEXT"


def connection(token_provider):
    """The keyword arguments that kafka-python and aiokafka both take."""
    settings = {"bootstrap_servers": job.bootstrap, "security_protocol": protocol()}
    if job.mechanism:
        settings |= {
            "sasl_mechanism": job.mechanism,
            "sasl_plain_username": USER,
            "sasl_plain_password": PASSWORD,
            "sasl_oauth_token_provider": token_provider,
        }
    if job.ca:
        settings["ssl_context"] = ssl.create_default_context(cafile=job.ca)
    return settings


def unsecured_token():
    parts = [{"alg": "none"}, {"sub": USER, "exp": int(time.time()) + 3600}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=").decode() for part in parts]
    return ".".join([*encoded, ""])


def records():
    for record in job.records:
        key, value = (None if text is None else text.encode() for text in (record["key"], record["value"]))
        yield {"key": key, "value": value, "headers": [(name, text.encode()) for name, text in record["headers"] or []]}


def emit(topic, partition, offset, key, value, headers):
    """Prints a record, and stops the consumer if it was the last one wanted."""
    key, value = (None if data is None else data.decode() for data in (key, value))
    pairs = [[name, data.decode()] for name, data in headers or []]
    line = {"topic": topic, "partition": partition, "offset": offset, "key": key, "value": value, "headers": pairs}
    print(json.dumps(line), flush=True)
    job.count -= 1
    if job.count == 0:
        stopping.set()


def must_commit():
    return job.action == "join" and job.count == 0


def report(partitions, retention):
    print(json.dumps({"key": str(partitions), "value": retention}), flush=True)
