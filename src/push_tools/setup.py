from setuptools import find_packages, setup

setup(
    name="push_tools",
    version="0.3.0",
    packages=find_packages(include=["push_tools*"]),
    package_data={"push_tools": ["py.typed", "play/panel.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_tools"]),
        ("share/push_tools", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["push = push_tools.cli:main"]},
)
