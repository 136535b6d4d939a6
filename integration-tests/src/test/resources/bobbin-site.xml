<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property>
    <name>bobbin.java-options</name>
    <value>-XX:TieredStopAtLevel=1</value>
    <description>Most jobs are over before optimizing would pay.</description>
  </property>
  <property>
    <name>bobbin.home-on-nodes</name>
    <value>${bobbin.home}</value>
    <description>What bin/bobbin runs from.</description>
  </property>
</configuration>
