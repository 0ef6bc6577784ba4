"""The fixture klamm. pytest finds this module through the package's entry point."""

from collections.abc import Iterator
from typing import Any

import pytest

from ._cluster import Klamm, start


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "klamm(**options): arguments of klamm.start for the fixture klamm")


@pytest.fixture
def klamm_options() -> dict[str, Any]:
    """Arguments of klamm.start for the fixture klamm. Override it in conftest.py."""
    return {}


@pytest.fixture
def klamm(request: pytest.FixtureRequest, klamm_options: dict[str, Any]) -> Iterator[Klamm]:
    """A Kafka cluster and schema registry for this test alone. Configure it with @pytest.mark.klamm(...)."""
    options = dict(klamm_options)
    # From the module inwards, so that the closest marker wins.
    for node in request.node.listchain():
        for marker in node.own_markers:
            if marker.name == "klamm":
                if marker.args:
                    raise TypeError('the klamm marker takes only keyword arguments, such as topics=["orders"]')
                options.update(marker.kwargs)
    with start(**options) as cluster:
        yield cluster
