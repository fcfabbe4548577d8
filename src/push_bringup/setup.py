from setuptools import find_packages, setup

setup(
    name="push_bringup",
    version="0.1.0",
    packages=find_packages(include=["push_bringup*"]),
    package_data={"push_bringup": ["py.typed", "scenes/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_bringup"]),
        ("share/push_bringup", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
)
