<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <!-- The default buffer is smaller than one depth image. Linux caps this one at net.core.rmem_max. -->
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>planar_push_udp</transport_id>
      <type>UDPv4</type>
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>

  <!-- A send to a frozen or killed reader's shared memory can block every publisher of the sending process.
       ROS adds that transport under LOCALHOST whatever a profile says, so we offer UDP addresses alone. -->
  <participant profile_name="planar_push" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>planar_push_udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
      <!-- A new command often finds a running node only at that node's next announcement, by default 3 s away. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>

  <!-- A depth image or a rollout can fill a buffer, and the message that is then dropped may be a cancel.
       It is sent again at the writer's next heartbeat, which by default comes up to 3 s later. -->
  <data_writer profile_name="planar_push" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
