from setuptools import find_packages, setup

setup(
    name="push_dynamics",
    version="0.3.0",
    packages=find_packages(include=["push_dynamics*"]),
    package_data={"push_dynamics": ["py.typed", "weights/*.safetensors"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_dynamics"]),
        ("share/push_dynamics", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["dynamics_server = push_dynamics.ros.node:main"]},
)
