<?xml version="1.0" encoding="UTF-8"?>
<!-- Add these properties to the yarn-site.xml of every NodeManager. See docs/operations.md. -->
<configuration>
  <property>
    <name>yarn.nodemanager.aux-services</name>
    <value>bobbin</value>
    <description>Keep the services that are listed already: mapreduce_shuffle,bobbin</description>
  </property>
  <property>
    <name>yarn.nodemanager.aux-services.bobbin.class</name>
    <value>dev.bobbin.service.BobbinService</value>
  </property>
  <property>
    <name>yarn.nodemanager.aux-services.bobbin.classpath</name>
    <value>/opt/bobbin/bobbin-aux-service.jar</value>
  </property>
  <property>
    <name>bobbin.service.port</name>
    <value>7347</value>
  </property>

  <!-- With these, containers keep running while their NodeManager restarts. -->
  <property>
    <name>yarn.nodemanager.recovery.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.nodemanager.recovery.supervised</name>
    <value>true</value>
  </property>
  <!--
    Also set yarn.nodemanager.recovery.dir, unless your site does. Its default is in /tmp,
    where a cleaner may delete the records of running applications.
  -->
  <property>
    <name>yarn.nodemanager.address</name>
    <value>${yarn.nodemanager.hostname}:45454</value>
    <description>Recovery needs a fixed port.</description>
  </property>

  <!-- Optional: serves the NodeManager's metrics, and Bobbin's among them, at /prom. -->
  <property>
    <name>hadoop.prometheus.endpoint.enabled</name>
    <value>true</value>
  </property>
</configuration>
