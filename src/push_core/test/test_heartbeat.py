from push_core.waiting import wait_until


def test_a_second_server_counts_before_its_first_beat_is_heard_and_a_dead_one_only_for_a_while(namespace):
    from action_msgs.msg import GoalStatusArray
    from std_msgs.msg import String

    from push_core.ros.heartbeat import Heartbeats, publish_heartbeat
    from push_core.ros.spinning import spinning_node

    with spinning_node(namespace) as node:
        now_s = [0.0]
        heartbeats = Heartbeats(node, "work", lambda: now_s[0])
        publish_heartbeat(node, "work", list)
        node.create_publisher(GoalStatusArray, "work/_action/status", 1)
        assert wait_until(lambda: heartbeats.live_servers() == 1, 60)
        node.create_publisher(String, "work/heartbeat", 1)
        node.create_publisher(GoalStatusArray, "work/_action/status", 1)
        assert wait_until(lambda: node.count_publishers("work/heartbeat") == 2, 60)
        assert heartbeats.live_servers() == 2
        now_s[0] = 1.5
        assert wait_until(lambda: heartbeats.live_servers() == 1, 60)
