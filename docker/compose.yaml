# See docs/install.md.
name: planar-push

x-common: &common
  image: planar-push:jazzy
  pull_policy: never
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      USER_ID:
      PIP_EXTRA_INDEX_URL:
  init: true
  # Mesa's software renderer hands its pictures to the display in shared memory. RViz is black without it.
  ipc: host
  # As Ctrl-C would, so that the goal is cancelled before the nodes end.
  stop_signal: SIGINT
  stop_grace_period: 30s

# On a terminal, launch passes no signal on to its nodes.
x-signals: &signals {TINI_KILL_PROCESS_GROUP: "1"}
x-display: &display /tmp/.X11-unix:/tmp/.X11-unix:ro
x-cell: &cell ${PWD:-..}:/cell

services:
  sim:
    <<: *common
    profiles: [sim]
    # With only a loopback of its own, a simulation can never meet a robot's graph.
    network_mode: none
    environment:
      <<: *signals
      DISPLAY:
    volumes: [*display, *cell]
    command: ros2 launch push_bringup sim.launch.py use_moveit:=true

  robot:
    <<: *common
    profiles: [robot]
    # The robot's 1 kHz link bears no address translation.
    network_mode: host
    cap_add: [SYS_NICE]
    ulimits:
      rtprio: 99
      rttime: -1
      memlock: -1
    # Cameras get new device numbers when they reset, so whole classes are allowed: USB, video, graphics.
    device_cgroup_rules: ["c 189:* rw", "c 81:* rw", "c 226:* rw"]
    environment:
      <<: *signals
      DISPLAY:
      ROS_DOMAIN_ID:
      PUSH_DISCOVERY_RANGE:
      ROS_STATIC_PEERS:
      ROBOT_IP:
      SCENE:
      CAMERA:
      DRIVERS: &drivers ${DRIVERS:-${HOME}/franka_ros2_ws}
    volumes:
      - *display
      - *cell
      - /dev:/dev
      # At its own path, since a colcon workspace holds absolute ones.
      - {type: bind, source: *drivers, target: *drivers, read_only: true, bind: {create_host_path: false}}
    # The container's shell checks these, as Compose would demand them of the other profile too.
    command:
      - bash
      - -c
      - >-
        exec ros2 launch push_bringup real.launch.py
        "robot_ip:=$${ROBOT_IP:?set it to the address of the robot}"
        "scene:=$${SCENE:?set it to your scene file}"
        "camera:=$${CAMERA:?set it to kinect, realsense or topics}"
