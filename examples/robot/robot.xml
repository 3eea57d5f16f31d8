<!-- The robot and its room. Each episode moves the pillars. -->
<mujoco model="robot">
  <option timestep="0.02" integrator="implicitfast"/>

  <default>
    <!-- Wheels and casters touch only the floor, and the bumper only the obstacles. -->
    <default class="obstacle">
      <geom group="1" contype="2" conaffinity="0"/>
    </default>
    <default class="wheel">
      <joint axis="0 1 0" armature="0.001"/>
      <geom type="sphere" size="0.05" mass="0.1" friction="1.5"/>
    </default>
    <default class="caster">
      <geom type="sphere" size="0.02" mass="0.01" condim="1" priority="1"/>
    </default>
    <geom contype="1" conaffinity="0"/>
    <velocity kv="0.1"/>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="2 2 0.1" contype="0" conaffinity="1"/>
    <replicate count="4" euler="0 0 90">
      <geom class="obstacle" type="box" pos="2.05 0 0.15" size="0.05 2.1 0.15"/>
    </replicate>
    <replicate count="12">
      <body mocap="true">
        <geom name="pillar" class="obstacle" type="capsule" size="0.18 0.2"/>
      </body>
    </replicate>

    <body name="robot" pos="0 0 0.05">
      <freejoint/>
      <inertial pos="-0.03 0 -0.01" mass="1" diaginertia="0.004 0.004 0.006"/>
      <geom name="bumper" type="sphere" size="0.12" contype="0" conaffinity="2"/>
      <geom class="caster" pos="-0.09 0 -0.03"/>
      <geom class="caster" pos="0.09 0 -0.028"/>
      <body pos="0 0.1 0">
        <joint name="left" class="wheel"/>
        <geom class="wheel"/>
      </body>
      <body pos="0 -0.1 0">
        <joint name="right" class="wheel"/>
        <geom class="wheel"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <velocity joint="left"/>
    <velocity joint="right"/>
  </actuator>

  <sensor>
    <contact name="bump" geom1="bumper" data="found"/>
  </sensor>
</mujoco>
