from setuptools import find_packages, setup

setup(
    name="push_perception",
    version="0.3.0",
    packages=find_packages(include=["push_perception*"]),
    package_data={"push_perception": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_perception"]),
        ("share/push_perception", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "tracker = push_perception.ros.node:main",
            "pose_relay = push_perception.outside.ros.node:main",
            "overlay = push_perception.ros.overlay:main",
        ]
    },
)
