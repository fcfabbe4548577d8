from setuptools import find_packages, setup

setup(
    name="push_sim",
    version="0.3.0",
    packages=find_packages(include=["push_sim*"]),
    package_data={"push_sim": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_sim"]),
        ("share/push_sim", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": ["rehearsal = push_sim.rehearsal.node:main", "sim_bridge = push_sim.ros.node:main"]
    },
)
