<?xml version="1.0" encoding="UTF-8"?>
<!-- A project of its own, to copy. It is no module of Bobbin's build. -->
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>com.example</groupId>
  <artifactId>squares</artifactId>
  <version>1</version>

  <properties>
    <!-- The unpacked tarball. In a copy of this project, put its absolute path here. -->
    <bobbin.release>${project.basedir}/../..</bobbin.release>
    <bobbin.version>0.1.0-SNAPSHOT</bobbin.version>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <repositories>
    <repository>
      <id>bobbin</id>
      <url>file://${bobbin.release}/repository</url>
      <snapshots>
        <!-- Or Maven would keep to an earlier tarball's libraries for a day. -->
        <updatePolicy>always</updatePolicy>
      </snapshots>
    </repository>
  </repositories>

  <dependencies>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-runtime</artifactId>
      <version>${bobbin.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>dev.bobbin</groupId>
      <artifactId>bobbin-testing</artifactId>
      <version>${bobbin.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <!-- With a wrong path, Maven would silently use whichever Bobbin it has cached. -->
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.1.0</version>
        <executions>
          <execution>
            <id>check-bobbin-release</id>
            <phase>validate</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <skip>true</skip> <!-- Only in a checkout, where "mvnw install" supplies the libraries. -->
              <target>
                <available property="found"
                    file="${bobbin.release}/repository/dev/bobbin/bobbin-runtime/${bobbin.version}"/>
                <fail unless="found"
                    message="Set bobbin.release in pom.xml to the folder where Bobbin ${bobbin.version} is unpacked."/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.5.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.16.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.6.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.5.1</version>
      </plugin>
    </plugins>
  </build>
</project>
