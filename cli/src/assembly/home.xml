<?xml version="1.0" encoding="UTF-8"?>
<!-- The folder that bin/bobbin runs from. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>home</id>
  <formats>
    <format>dir</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>

  <fileSets>
    <fileSet>
      <directory>..</directory>
      <outputDirectory/>
      <includes>
        <include>conf/*</include>
      </includes>
    </fileSet>
  </fileSets>

  <files>
    <file>
      <source>../bin/bobbin</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </file>
    <file>
      <source>../aux-service/target/bobbin-aux-service.jar</source>
    </file>
    <file>
      <source>../spark-plugin/target/bobbin-spark-plugin.jar</source>
    </file>
    <file>
      <source>../examples/target/bobbin-examples-${project.version}.jar</source>
      <destName>bobbin-examples.jar</destName>
    </file>
  </files>

  <!-- Names carry no version, so that a new one replaces the old. -->
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib/container</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}.jar</outputFileNameMapping>
      <includes>
        <include>dev.bobbin:bobbin-runtime</include>
        <include>org.apache.hadoop:hadoop-client-api</include>
        <include>org.apache.hadoop:hadoop-client-runtime</include>
        <include>org.xerial.snappy:*</include>
        <include>org.slf4j:*</include>
        <include>ch.qos.reload4j:*</include>
        <include>com.esotericsoftware:*</include>
        <include>org.objenesis:*</include>
        <include>at.yawk.lz4:*</include>
        <include>com.github.luben:*</include>
        <include>commons-logging:*</include>
      </includes>
    </dependencySet>
    <dependencySet>
      <outputDirectory>lib/client</outputDirectory>
      <outputFileNameMapping>${artifact.artifactId}.jar</outputFileNameMapping>
      <includes>
        <include>dev.bobbin:bobbin-cli</include>
        <include>info.picocli:*</include>
        <include>org.apache.hadoop:hadoop-client-minicluster</include>
        <include>org.bouncycastle:*</include>
        <include>org.junit.jupiter:*</include>
        <include>junit:junit</include>
        <include>org.opentest4j:*</include>
      </includes>
    </dependencySet>
  </dependencySets>
</assembly>
