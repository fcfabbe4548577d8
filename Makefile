SHELL := bash
.PHONY: setup demo test lint clean

DEPENDENCIES := .venv/.installed
WORKSPACE := install/.built
KERNELS := install/.warmed
IN_WORKSPACE := source setup.bash &&

ifneq ($(and $(ROS_DISTRO),$(wildcard .venv/bin/pip),$(if $(wildcard .venv/ros-prefix),,wheels)),)
ifneq ($(MAKECMDGOALS),clean)
$(error .venv holds the ROS wheels, but ROS is sourced too. Run 'make clean', or use a shell with no ROS)
endif
endif

setup: $(KERNELS)

demo: setup
	@$(IN_WORKSPACE) push demo

test: setup lint
	@scripts/install-system-packages --clouds || echo "Going on without the tests that read point clouds"
	$(IN_WORKSPACE) pytest -p xdist -n 2 --dist worksteal

lint: $(DEPENDENCIES)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

clean:
	rm -rf .venv build install log

$(DEPENDENCIES): $(wildcard requirements/*.txt) scripts/install-dependencies
	@scripts/install-dependencies
	@touch $@

$(WORKSPACE): $(DEPENDENCIES) colcon.meta $(wildcard src/*/package.xml src/*/setup.* src/*/launch src/*/environment/* src/push_msgs/*.txt src/push_msgs/*/*)
	@source scripts/underlay.bash && python -m colcon build --base-paths src --symlink-install
	@$(IN_WORKSPACE) python -c 'import rclpy, push_msgs.action'
	@touch $@

$(KERNELS): $(WORKSPACE)
	@echo "Compiling the numerical kernels"
	@.venv/bin/python -m compileall -q src
	@$(IN_WORKSPACE) python -m push_bringup.warm_up 2>log/warm-up.log || { cat log/warm-up.log; exit 1; }
	@touch $@
