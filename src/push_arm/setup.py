from setuptools import find_packages, setup

setup(
    name="push_arm",
    version="0.3.0",
    packages=find_packages(include=["push_arm*"]),
    package_data={"push_arm": ["py.typed", "models/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_arm"]),
        ("share/push_arm", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "franka = push_arm.franka.ros.franka_ros2:main",
            "moveit_arm = push_arm.moveit.node:main",
            "watchdog = push_arm.jointed.ros.watchdog:main",
        ]
    },
)
