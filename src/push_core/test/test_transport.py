"""The profile of Fast DDS, as any program gets it in a shell that has sourced the workspace."""

import signal
import sys
from pathlib import Path

import psutil

from push_core.processes import Child
from push_core.waiting import wait_until

DEADLINE_S = 120
# A camera's driver and its viewers, which know nothing of this project.
PROGRAM = """
import array, sys, rclpy
from sensor_msgs.msg import Image

rclpy.init()
node = rclpy.create_node(sys.argv[1], namespace=sys.argv[2])
if node.get_name() == "driver":
    images = node.create_publisher(Image, "image", 2)
    image = Image(data=array.array("B", bytes(640 * 480 * 2)))
    node.create_timer(0.1, lambda: images.publish(image))
else:
    node.create_subscription(Image, "image", lambda data: data and print("image", flush=True), 2, raw=True)
rclpy.spin(node)
"""


def test_images_share_no_memory_between_processes_and_pass_a_frozen_reader(namespace, tmp_path, request):
    def start(name):
        with (tmp_path / name).open("w") as log:
            child = Child([sys.executable, "-c", PROGRAM, name, namespace], log=log)
        request.addfinalizer(lambda: child.stop(DEADLINE_S))
        return child

    def received(name):
        return (tmp_path / name).read_text().count("image\n")

    driver, frozen, _ = map(start, ["driver", "frozen", "viewer"])
    assert wait_until(lambda: received("frozen") and received("viewer"), DEADLINE_S)
    frozen.send_signal(signal.SIGSTOP)
    before = received("viewer")
    assert wait_until(lambda: received("viewer") > before + 15, DEADLINE_S)
    mapped = [Path(each.path).name for each in psutil.Process(driver.pid).memory_maps()]
    assert [name for name in mapped if name.startswith("fastrtps_port")] == []


def test_an_empty_message_renews_a_subscription_to_images_and_is_not_passed_on(namespace):
    from sensor_msgs.msg import Image

    from push_core.ros.images import subscribe_to_images
    from push_core.ros.spinning import spinning_node

    image, heard = Image(width=2, data=b"abcd"), []
    with spinning_node(namespace) as node:
        subscribe_to_images(node, Image, "image", heard.append, 2)
        images, first = node.create_publisher(Image, "image", 2), list(node.subscriptions)
        assert wait_until(lambda: images.publish(b"") or list(node.subscriptions) != first, DEADLINE_S)
        assert wait_until(lambda: images.publish(image) or heard, DEADLINE_S)
        assert (heard[0], len(list(node.subscriptions))) == (image, 1)
