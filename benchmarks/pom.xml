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

  <artifactId>bobbin-benchmarks</artifactId>
  <description>Runs Bobbin and Spark side by side.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
  </properties>

  <!-- All are to compile against. Each side runs in JVMs of its own, on its own JARs. -->
  <dependencies>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-stage-runner</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-aux-service</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-cli</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-spark-jars-4.3.0</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>provided</scope>
    </dependency>
    <!-- Named only so that it is built first. -->
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-spark-jars-3.5.9</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.trino.tpch</groupId>
      <artifactId>tpch</artifactId>
      <version>1.2</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-buffer</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-common</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>bobbin-benchmarks</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.7.0</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeArtifactIds>tpch</includeArtifactIds>
              <stripVersion>true</stripVersion>
              <outputDirectory>${project.build.directory}</outputDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <excludedGroups>${skipped.tag}</excludedGroups>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
