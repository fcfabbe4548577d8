import signal

import pytest

from push_core.ros.domains import private_graph

# A shell's background job ignores Ctrl-C, and so would the processes that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def namespace(monkeypatch):
    """The test's own ROS namespace, in its own domain on this machine. Skips where ROS is not set up."""
    pytest.importorskip("push_msgs.action", reason="needs `make setup` and `source setup.bash`")
    name, environment = private_graph()
    for key, value in environment.items():
        monkeypatch.setenv(key, value)
    return name
