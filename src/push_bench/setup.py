from setuptools import find_packages, setup

setup(
    name="push_bench",
    version="0.3.0",
    packages=find_packages(include=["push_bench*"]),
    package_data={"push_bench": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_bench"]),
        ("share/push_bench", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "push_tools.commands": [
            "bench = push_bench.command:bench",
            "compare = push_bench.compare.command:compare",
        ]
    },
)
