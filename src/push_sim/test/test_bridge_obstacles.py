import numpy as np

from push_core import Obstacle, Scene
from push_core.waiting import wait_until


def test_the_camera_and_the_physics_keep_the_published_obstacles_when_push_server_forgets_them(namespace):
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from sensor_msgs.msg import Image
    from std_msgs.msg import String

    from push_core.ros.node import LATCHED
    from push_sim.ros.node import SimBridge

    rclpy.init(args=["--ros-args", "-r", f"__ns:=/{namespace}", "-p", "frame_rate_hz:=10"])
    try:
        bridge, executor, images = SimBridge(), SingleThreadedExecutor(), []
        executor.add_node(bridge)
        bridge.create_subscription(
            Image, "depth/image_raw", lambda m: images.append(np.frombuffer(m.data, "<u2").astype(int)), 1
        )
        scenes = bridge.create_publisher(String, "scene", LATCHED)

        def until(condition):
            assert wait_until(lambda: executor.spin_once(0.05) or condition(), 120)

        def nearer_pixels():
            return np.count_nonzero((images[-1] > 0) & (images[-1] < images[0] - 50) & (images[0] < 1200))

        def latch(server, *obstacles):
            """Publish a live scene, and wait until the bridge has shown two frames since it came."""
            count = len(heard)
            server.publish(String(data=Scene.example().replace(obstacles=obstacles).to_yaml()))
            until(lambda: len(heard) > count)
            count = len(images)
            until(lambda: len(images) > count + 1)

        def is_standing():
            is_solid = "obstacle 1" in bridge._world._world.bodies()
            until(lambda: nearer_pixels() > 3000 if is_solid else nearer_pixels() < 500)
            return is_solid

        heard, tower = [], Obstacle(box=(0.1, 0.1), height=0.15, pose=(0.25, 0, 0))
        bridge.follow_scene(heard.append)
        until(lambda: images)
        latch(scenes, tower)  # A simulator that starts late catches up.
        assert is_standing()

        restarted = bridge.create_publisher(String, "scene", LATCHED)
        latch(restarted)
        assert is_standing()

        latch(restarted)  # Now the user has cleared the table.
        assert not is_standing()
    finally:
        rclpy.shutdown()
