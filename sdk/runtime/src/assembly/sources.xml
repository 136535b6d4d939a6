<?xml version="1.0" encoding="UTF-8"?>
<!-- The sources of the modules that are inside the runtime JAR. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>sources</id>
  <formats>
    <format>jar</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <fileSets>
    <fileSet>
      <directory>../../protocol/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
    <fileSet>
      <directory>../../executor-agent/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
    <fileSet>
      <directory>../../driver-master/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
    <fileSet>
      <directory>../../stage-runner/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
  </fileSets>
</assembly>
