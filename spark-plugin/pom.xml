<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.bobbin</groupId>
    <artifactId>bobbin-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>bobbin-spark-plugin</artifactId>
  <description>A shuffle writer and reader for Spark. Most of its tests are in integration-tests/spark.</description>

  <dependencies>
    <!-- Compiled once against the older Spark, the code runs on both. -->
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-spark-jars-3.5.9</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>bobbin-spark-plugin</finalName>
  </build>
</project>
