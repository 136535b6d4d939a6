<?xml version="1.0" encoding="UTF-8"?>
<!--
  Defaults for the jobs that bin/bobbin submits. A bobbin-site.xml in HADOOP_CONF_DIR overrides
  this one, and options override both. docs/configuration.md lists the settings.
-->
<configuration>
  <!--
  <property>
    <name>bobbin.executor.memory</name>
    <value>4g</value>
  </property>
  -->
</configuration>
