# ROS 2 Jazzy from its released packages, with this workspace built on it. See docs/install.md.
FROM ros:jazzy-ros-base-noble AS jazzy
SHELL ["/bin/bash", "-c"]
WORKDIR /opt/planar-push

# A stage of its own, so that packages are installed again only when this list changes.
FROM jazzy AS needs
COPY . .
RUN { scripts/system-packages && scripts/system-packages --clouds && scripts/ros-packages; } >/packages

FROM jazzy
# Those named here are for the cameras, and for the drivers that are mounted at run time.
# The upgrade keeps the base image's ROS libraries in step with those added to them.
RUN --mount=type=bind,from=needs,source=/packages,target=/packages \
    export DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get upgrade -y \
    && xargs --arg-file=/packages apt-get install -y --no-install-recommends \
        libfmt-dev \
        libpoco-dev \
        libtinyxml2-dev \
        libusb-1.0-0-dev \
        ros-jazzy-backward-ros \
        ros-jazzy-camera-info-manager \
        ros-jazzy-depth-image-proc \
        ros-jazzy-joint-state-publisher \
        ros-jazzy-pinocchio \
        ros-jazzy-realsense2-camera \
        ros-jazzy-ros2controlcli \
    && rm -rf /var/lib/apt/lists/*

# kinect_ros2 needs libfreenect's CMake file and header folder, which Ubuntu's package lacks.
ADD https://github.com/OpenKinect/libfreenect.git#v0.7.5 /opt/kinect/libfreenect
ADD https://github.com/fadlio/kinect_ros2.git#f1aafcfb36cae1f07f1a4654ebd3b70fb3b706db /opt/kinect/src/kinect_ros2
RUN cmake -S /opt/kinect/libfreenect -B /tmp/libfreenect -DCMAKE_BUILD_TYPE=Release \
        -DBUILD_EXAMPLES=OFF -DBUILD_FAKENECT=OFF -DBUILD_C_SYNC=OFF -DBUILD_CPP=OFF \
    && cmake --build /tmp/libfreenect --target install \
    && ldconfig \
    && sed -i 's|cv_bridge/cv_bridge\.h"|cv_bridge/cv_bridge.hpp"|' /opt/kinect/src/kinect_ros2/include/*/*.hpp \
    && source /opt/ros/jazzy/setup.bash \
    && colcon --log-base /tmp/log build --base-paths /opt/kinect/src --build-base /tmp/build \
        --install-base /opt/kinect/install --cmake-args -DCMAKE_BUILD_TYPE=Release \
    && rm -rf /tmp/libfreenect /tmp/log /tmp/build

# With the host user's id, the container may use that user's display and files.
ARG USER_ID=1000
RUN usermod --uid "$USER_ID" --append --groups plugdev,video ubuntu \
    && chown ubuntu /opt/planar-push \
    && install -d -o ubuntu /cell /home/ubuntu/.cache \
    && echo 'source /opt/planar-push/docker/environment.bash' >>/home/ubuntu/.bashrc
USER ubuntu

# The cache keeps the downloads and the compiled PyBullet from one build to the next.
ARG PIP_EXTRA_INDEX_URL
COPY --chown=ubuntu . .
RUN --mount=type=cache,target=/home/ubuntu/.cache/pip,uid=$USER_ID \
    source /opt/ros/jazzy/setup.bash && make setup

ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
WORKDIR /cell
ENTRYPOINT ["/bin/bash", "-c", "source /opt/planar-push/docker/environment.bash && exec \"$@\"", "--"]
CMD ["bash"]
