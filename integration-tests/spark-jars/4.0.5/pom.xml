<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.bobbin</groupId>
    <artifactId>bobbin-spark-jars</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>
  <artifactId>bobbin-spark-jars-4.0.5</artifactId>
  <packaging>pom</packaging>
  <description>The oldest Spark that the plugin runs on, and its shuffle client.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>4.0.5</version>
    </dependency>
  </dependencies>
</project>
