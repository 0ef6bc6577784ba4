"""Calls to the broker's HTTP API."""

import json
from typing import Any

from ._errors import KlammError, WaitTimeoutError


class Api:
    def __init__(self, http_url: str) -> None:
        self._address = http_url.removeprefix("http://")

    def call(self, method: str, route: str, **fields: object) -> Any:
        """Sends the fields that are not None, and returns the answer."""
        # Imported late, since pytest loads this package for every run. Unlike urllib, it uses no proxy.
        import http.client

        body = json.dumps({name: value for name, value in fields.items() if value is not None}) if method == "POST" else None
        connection = http.client.HTTPConnection(self._address, timeout=None)
        try:
            connection.request(method, f"/api/v1/{route}", body, {"Content-Type": "application/json"})
            with connection.getresponse() as response:
                status, answer = response.status, json.load(response)
        except (OSError, http.client.HTTPException) as error:
            raise KlammError(f"klamm does not answer at {self._address}: {error}") from error
        finally:
            connection.close()
        if status == http.HTTPStatus.GATEWAY_TIMEOUT:
            raise WaitTimeoutError(answer["error"])
        if status != http.HTTPStatus.OK:
            raise KlammError(answer["error"])
        return answer
