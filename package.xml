<?xml version="1.0"?>
<package format="3">
  <name>ros2_twins</name>
  <version>0.1.0</version>
  <description>The Perceptual Twins Benchmark on a tabletop robot.</description>
  <maintainer email="maintainers@users.noreply.ros2twins.example">ros2_twins maintainers</maintainer>
  <license>Apache-2.0</license>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
