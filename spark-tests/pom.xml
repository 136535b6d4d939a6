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
  <artifactId>bobbin-spark-tests</artifactId>
  <description>Spark's own client against the service's JAR, and Spark jobs for the integration tests.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <service.jar>${maven.multiModuleProjectDirectory}/aux-service/target/bobbin-aux-service.jar</service.jar>
    <plugin.jar>${maven.multiModuleProjectDirectory}/spark-plugin/target/bobbin-spark-plugin.jar</plugin.jar>
    <spark.jars>${maven.multiModuleProjectDirectory}/spark-jars</spark.jars>
  </properties>

  <dependencies>
    <!-- Compiled once against the older Spark, the code runs on both. -->
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-spark-jars-3.5.9</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <!-- Only so that it is built first. -->
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-spark-jars-4.3.0</artifactId>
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
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-aux-service</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-spark-plugin</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-protocol</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <finalName>bobbin-spark-tests</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <argLine>-Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang.invoke=ALL-UNNAMED --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED</argLine>
          <!-- Each run has one Spark's own JARs, and the service's. -->
          <classpathDependencyScopeExclude>compile</classpathDependencyScopeExclude>
          <useManifestOnlyJar>false</useManifestOnlyJar>
          <excludedGroups>${skipped.tag}</excludedGroups>
          <redirectTestOutputToFile>true</redirectTestOutputToFile>
          <environmentVariables>
            <LC_ALL>C.UTF-8</LC_ALL>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
            <SPARK_LOCAL_HOSTNAME>localhost</SPARK_LOCAL_HOSTNAME>
          </environmentVariables>
        </configuration>
        <executions>
          <execution>
            <id>spark-3.5.9</id>
            <goals>
              <goal>integration-test</goal>
            </goals>
            <configuration>
              <reportNameSuffix>3.5.9</reportNameSuffix>
              <additionalClasspathElements>
                <element>${service.jar}</element>
                <element>${plugin.jar}</element>
                <element>${spark.jars}/3.5.9/target/lib/*</element>
              </additionalClasspathElements>
            </configuration>
          </execution>
          <execution>
            <id>spark-4.3.0</id>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
            <configuration>
              <reportNameSuffix>4.3.0</reportNameSuffix>
              <additionalClasspathElements>
                <element>${service.jar}</element>
                <element>${plugin.jar}</element>
                <element>${spark.jars}/4.3.0/target/lib/*</element>
              </additionalClasspathElements>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
