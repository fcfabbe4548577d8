"""What outlasts the restart of a node."""

from push_bringup.graphs.simulated import SimulatedGraph
from push_bringup.supervisor import Supervisor
from push_core import ErrorCode, Obstacle, Scene


def test_a_restarted_push_server_has_the_published_obstacles(start, namespace):
    from push_core.ros.node import LATCHED

    client, post = (
        start(only=["dynamics_server", "sim_bridge"]),
        Obstacle(disc=0.03, height=0.05, pose=(0.2, 0.1, 0)),
    )
    nodes = SimulatedGraph(model="limit-surface", use_camera=False).nodes()
    server = [node for node in nodes if node.name == "push_server"]
    with Supervisor(server, namespace):
        client.set_obstacles(post)
        kept = client.listen(type(client.scenes[0]), "obstacles/kept", LATCHED)
        client.until(lambda: kept and kept[-1].data)
    client.scenes.clear()
    with Supervisor(server, namespace):
        client.until(lambda: client.scenes and Scene.parse(client.scenes[-1].data).obstacles)
        assert Scene.parse(client.scenes[-1].data).obstacles == (post,)
        result = client.result(client.goal(0.2, 0.1, 0.0))
    assert (result.error_code, "inside an obstacle" in result.error_msg) == (ErrorCode.UNREACHABLE, True)
