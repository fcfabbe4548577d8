from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="push_bringup",
    version="0.3.0",
    packages=find_packages(include=["push_bringup*"]),
    package_data={"push_bringup": ["py.typed", "push.rviz", "fr3_controllers.yaml", "scenes/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_bringup"]),
        ("share/push_bringup", ["package.xml"]),
        ("share/push_bringup/launch", sorted(map(str, Path("launch").glob("*.launch.py")))),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "await_cell = push_bringup.ros.await_cell:main",
            "frames = push_bringup.ros.frames:main",
            "depth_relay = push_bringup.ros.depth_relay:main",
        ]
    },
)
