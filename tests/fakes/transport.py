"""Route every HTTP request to an in-process service, block sockets, and inject faults."""

import io
import json
import socket
from itertools import count
from urllib.parse import urlsplit

import requests
import urllib3

TOKEN = "a-secret-token"


class Service:
    """Base class of the fake services. A subclass implements ``handle_request(request, path)``.

    Attributes:
        jobs: Every job that the service stores, by id.
        submitted: The body of each accepted submission, in order.
        requests: The request line of every request, such as ``"POST jobs"``.
        interceptor: A function ``(request_line, handle)`` that returns the status and body of each
            response. Calling ``handle()`` lets the service process the request, and returns its
            status and body.
    """

    def __init__(self):
        self.jobs = {}
        self.submitted = []
        self.requests = []
        self.interceptor = forward_request

    def get_media_type(self, method, path):
        return "application/json"

    def patch_transport(self, monkeypatch):
        """Route all calls of the ``requests`` library to this service, and return the service."""

        def reject_network_access(*_, **__):
            raise AssertionError("a test tried to reach the network")

        def send_request(adapter, request, **_):
            url = urlsplit(request.url)
            assert url.hostname.endswith(".invalid"), request.url
            path = url.path.strip("/")
            request_line = f"{request.method} {path}"
            self.requests.append(request_line)
            status, body = self.interceptor(
                request_line, lambda: self.handle_request(request, path.split("/"))
            )
            content = io.BytesIO((body if isinstance(body, str) else json.dumps(body)).encode())
            headers = {"Content-Type": self.get_media_type(request.method, path.split("/"))}
            response = urllib3.HTTPResponse(content, headers, status, preload_content=False)
            return adapter.build_response(request, response)

        for name in ("connect", "connect_ex", "sendto"):
            monkeypatch.setattr(socket.socket, name, reject_network_access)
        monkeypatch.setattr(socket, "getaddrinfo", reject_network_access)
        monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send_request)
        return self

    def fail_once(self, prefix, fault, after=0):
        """Apply the interceptor ``fault`` to one request whose line starts with ``prefix``.

        The first ``after`` such requests, and all other requests, are handled normally.
        """
        match_indices = count()

        def inject_fault(request_line, handle):
            if request_line.startswith(prefix) and next(match_indices) == after:
                return fault(request_line, handle)
            return handle()

        self.interceptor = inject_fault


def forward_request(request_line, handle):
    return handle()


def drop_request(request_line, handle):
    """Raise a connection error before the service receives the request."""
    raise requests.ConnectionError("the network is down")


def drop_response(request_line, handle):
    """Raise a connection error after the service has processed the request."""
    handle()
    raise requests.ConnectionError("the connection was reset")


def return_server_error(request_line, handle):
    """Return status 500 after the service has processed the request, which is the worst case."""
    handle()
    return 500, {"error_code": 500, "error_msg": "internal error"}


def create_rejection(status, reason):
    """Create an interceptor that returns an HTTP error, without processing the request."""
    return lambda request_line, handle: (status, {"error_code": status, "error_msg": reason})
