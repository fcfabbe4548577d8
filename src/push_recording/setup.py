from setuptools import find_packages, setup

setup(
    name="push_recording",
    version="0.3.0",
    packages=find_packages(include=["push_recording*"]),
    package_data={"push_recording": ["py.typed", "analysis/page/*", "bags/msg/*.msg"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_recording"]),
        ("share/push_recording", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "player = push_recording.ros.player:main",
            "recorder = push_recording.ros.recorder:main",
        ]
    },
)
