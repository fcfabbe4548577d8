import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from setuptools import find_packages, setup
from setuptools.command.egg_info import egg_info

ROOT = Path(__file__).resolve().parents[2]


class CheckedEggInfo(egg_info):
    """Every build runs this step. rosdep gives Ubuntu's libraries, some too old, and lacks others."""

    def run(self) -> None:
        if not (ROOT / "scripts/underlay.bash").exists():
            sys.exit("push_core was copied out of planar-push; put the whole clone in your workspace")
        needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
        unmet = []
        for need in map(Requirement, needs):
            found = next(iter(distributions(name=need.name)), None)
            if not (found and need.specifier.contains(found.version, prereleases=True)):
                unmet.append(f"{need} (found {found.version if found else 'none'})")
        if unmet:
            sys.exit(
                f"planar-push cannot run on {sys.executable}, which lacks {', '.join(unmet)}.\n"
                "Build it with its own libraries, and use it as an underlay of your workspace:\n"
                f"  touch {ROOT}/COLCON_IGNORE\n  make -C {ROOT} setup\n  source {ROOT}/setup.bash"
            )
        super().run()


setup(
    name="push_core",
    version="0.3.0",
    packages=find_packages(include=["push_core*"]),
    package_data={"push_core": ["py.typed", "scene/example.yaml", "ros/fastdds.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/push_core"]),
        ("share/push_core", ["package.xml", "push_core/ros/fastdds.xml"]),
        ("share/push_core/environment", ["environment/fastdds.dsv"]),
    ],
    extras_require={"test": ["pytest"]},
    cmdclass={"egg_info": CheckedEggInfo},
)
