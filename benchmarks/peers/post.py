"""The effect that both peers make."""

from urllib.request import ProxyHandler, Request, build_opener


def post(url: str, key: str) -> int:
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = Request(url, b'{"title": "This week"}', headers)
    with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
        return int(response.status)
