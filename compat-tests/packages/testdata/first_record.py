import time
from pathlib import Path

import pytest
from confluent_kafka import Producer


@pytest.mark.klamm(topics=["orders"])
def test_first_record(request):
    errors = []
    began = time.perf_counter()
    klamm = request.getfixturevalue("klamm")
    producer = Producer({"bootstrap.servers": klamm.bootstrap_servers})
    producer.produce("orders", b"first", on_delivery=lambda error, _: errors.append(error))
    producer.flush(30)
    Path("milliseconds").write_text(str((time.perf_counter() - began) * 1000))
    assert errors == [None]
