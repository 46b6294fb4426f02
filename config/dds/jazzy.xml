<?xml version="1.0" encoding="UTF-8"?>
<!-- For Fast DDS 2, as in ROS 2 Jazzy. The other file here differs only in spelling. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <!-- Shared memory only: the network stays as ROS_AUTOMATIC_DISCOVERY_RANGE sets it. -->
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>roomy_shm</transport_id>
        <type>SHM</type>
        <!-- The default, 512 kB, is less than one 640x480 frame. -->
        <segment_size>${TWINS_SHM_BYTES}</segment_size>
        <port_queue_capacity>4096</port_queue_capacity>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="twins" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>roomy_shm</transport_id></userTransports>
      </rtps>
    </participant>
    <data_writer profile_name="twins_writer" is_default_profile="true">
      <qos>
        <reliability><max_blocking_time><sec>10</sec></max_blocking_time></reliability>
      </qos>
      <times>
        <!-- The last message of a burst, if lost, waits this long to be sent again. -->
        <heartbeatPeriod><sec>0</sec><nanosec>20000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
