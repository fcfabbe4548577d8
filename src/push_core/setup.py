from setuptools import find_packages, setup

setup(
    name="push_core",
    version="0.2.0",
    packages=find_packages(include=["push_core*"]),
    package_data={"push_core": ["py.typed", "scene/example.yaml", "ros/fastdds.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_core"]),
        ("share/push_core", ["package.xml", "push_core/ros/fastdds.xml"]),
        ("share/push_core/environment", ["environment/fastdds.dsv"]),
    ],
    extras_require={"test": ["pytest"]},
)
