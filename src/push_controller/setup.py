from setuptools import find_packages, setup

setup(
    name="push_controller",
    version="0.3.0",
    packages=find_packages(include=["push_controller*"]),
    package_data={"push_controller": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_controller"]),
        ("share/push_controller", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["push_server = push_controller.ros.node:main"]},
)
