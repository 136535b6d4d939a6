<?xml version="1.0" encoding="UTF-8"?>
<!--
  An Ant script that lays out what the tarball has for writing a job: a Maven repository of the
  libraries, and the starter's POM. The deploy plugin would refuse to work offline, and would leave
  records in the builder's own cache.
-->
<project default="all">
  <!-- Maven never fetches a file twice, so each build of a snapshot needs names of its own. -->
  <tstamp>
    <format property="stamp" pattern="yyyyMMdd.HHmmss" timezone="UTC"/>
  </tstamp>
  <loadresource property="file.version">
    <propertyresource name="version"/>
    <filterchain>
      <replaceregex pattern="SNAPSHOT$" replace="${stamp}-1"/>
    </filterchain>
  </loadresource>
  <property name="group" location="${out}/repository/dev/bobbin"/>

  <macrodef name="pom">
    <attribute name="artifact"/>
    <attribute name="module"/>
    <sequential>
      <copy file="@{module}/pom.xml"
          tofile="${group}/@{artifact}/${version}/@{artifact}-${file.version}.pom"/>
      <!--
        Maven takes the snapshot whose metadata was updated last. With this date, one that someone
        has installed from a checkout cannot win over the release that a project names.
      -->
      <echo file="${group}/@{artifact}/${version}/maven-metadata.xml"><![CDATA[<metadata>
  <groupId>dev.bobbin</groupId>
  <artifactId>@{artifact}</artifactId>
  <version>${version}</version>
  <versioning>
    <snapshot>
      <timestamp>${stamp}</timestamp>
      <buildNumber>1</buildNumber>
    </snapshot>
    <lastUpdated>99990101000000</lastUpdated>
  </versioning>
</metadata>
]]></echo>
    </sequential>
  </macrodef>

  <macrodef name="library">
    <attribute name="artifact"/>
    <attribute name="module"/>
    <sequential>
      <pom artifact="@{artifact}" module="@{module}"/>
      <copy todir="${group}/@{artifact}/${version}">
        <fileset dir="@{module}/target"/>
        <globmapper from="@{artifact}-${version}*.jar" to="@{artifact}-${file.version}*.jar"/>
      </copy>
    </sequential>
  </macrodef>

  <target name="all">
    <delete dir="${out}"/>
    <pom artifact="bobbin-parent" module="${checkout}"/>
    <library artifact="bobbin-runtime" module="${checkout}/sdk/runtime"/>
    <library artifact="bobbin-cli" module="${checkout}/cli"/>
    <library artifact="bobbin-testing" module="${checkout}/sdk/testing"/>
    <checksum algorithm="SHA-1" fileext=".sha1">
      <fileset dir="${group}"/>
    </checksum>

    <copy file="${checkout}/examples/starter/pom.xml" todir="${out}/examples/starter" encoding="UTF-8">
      <filterchain>
        <linecontains negate="true">
          <contains value="Only in a checkout"/>
        </linecontains>
      </filterchain>
    </copy>
  </target>
</project>
