"""In-process fakes of IBM's and D-Wave's HTTP services, for use with their real clients.

The responses are inferred from the clients' source code. None was recorded from a service.
"""
