import numpy as np

from push_core import Obstacle, Scene
from push_core.waiting import wait_until


def test_the_camera_and_the_physics_follow_the_live_scenes_obstacles(namespace):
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

        until(lambda: images)
        tower = Obstacle(box=(0.1, 0.1), height=0.15, pose=(0.25, 0, 0))
        scenes.publish(String(data=Scene.example().replace(obstacles=[tower]).to_yaml()))
        until(lambda: nearer_pixels() > 3000)
        assert "obstacle 1" in bridge._world._world.bodies()

        scenes.publish(String(data=Scene.example().to_yaml()))
        until(lambda: nearer_pixels() < 500)
        assert "obstacle 1" not in bridge._world._world.bodies()
    finally:
        rclpy.shutdown()
