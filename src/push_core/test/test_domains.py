import uuid
from contextlib import ExitStack

import pytest

from push_core import InputError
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


def test_a_namespace_has_one_graph_in_each_domain(monkeypatch):
    name = f"cell_{uuid.uuid4().hex}"
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)
    with domains.claim_namespace(name), domains.claim_namespace(f"{name}/replay"):
        monkeypatch.setenv("ROS_DOMAIN_ID", "0")
        with pytest.raises(InputError, match=f"already running in the namespace /{name} of ROS domain 0"):
            domains.claim_namespace(f"/{name}/")
        monkeypatch.setenv("ROS_DOMAIN_ID", "1")
        domains.claim_namespace(name).close()
    monkeypatch.delenv("ROS_DOMAIN_ID")
    domains.claim_namespace(name).close()
