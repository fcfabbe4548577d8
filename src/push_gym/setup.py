from setuptools import find_packages, setup

setup(
    name="push_gym",
    version="0.3.0",
    packages=find_packages(include=["push_gym*"]),
    package_data={"push_gym": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_gym"]),
        ("share/push_gym", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
)
