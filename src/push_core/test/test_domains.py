from contextlib import ExitStack

import pytest

from push_core.ros import domains


def test_a_domain_that_is_claimed_in_use_or_the_users_own_is_not_handed_out(monkeypatch):
    monkeypatch.setattr(domains, "_DOMAINS", range(126, 130))
    monkeypatch.setattr(domains, "_with_open_ports", lambda: {126})
    monkeypatch.setenv("ROS_DOMAIN_ID", "127")
    first, second = domains.Domains(), domains.Domains()
    with ExitStack() as stack:
        stack.callback(first.release)
        stack.callback(second.release)
        held = first.claim()
        assert {held, second.claim()} == {128, 129}
        with pytest.raises(OSError, match="in use"):
            second.claim()
        first.release()
        assert second.claim() == held


def test_a_running_node_shows_its_domain_to_be_in_use(namespace):
    from push_core.ros.spinning import spinning_node

    with spinning_node(namespace) as node:
        assert node.context.get_domain_id() in domains._with_open_ports()
