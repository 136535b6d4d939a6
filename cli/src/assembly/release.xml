<?xml version="1.0" encoding="UTF-8"?>
<!-- The tarball: the folder that bin/bobbin runs from, with the manual and the examples. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>release</id>
  <formats>
    <format>tar.gz</format>
  </formats>
  <fileSets>
    <fileSet>
      <directory>${project.build.directory}/home</directory>
      <outputDirectory/>
      <excludes>
        <exclude>bin/*</exclude>
      </excludes>
    </fileSet>
    <fileSet>
      <directory>..</directory>
      <outputDirectory/>
      <includes>
        <include>README.md</include>
        <include>CONTRIBUTING.md</include>
        <include>LICENSE</include>
        <include>docs/*</include>
        <include>examples/data/*</include>
        <include>examples/src/main/**</include>
        <include>examples/starter/pom.xml</include>
        <include>examples/starter/src/**</include>
      </includes>
    </fileSet>
  </fileSets>
  <files>
    <file>
      <source>../bin/bobbin</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </file>
  </files>
</assembly>
