<?xml version="1.0" encoding="UTF-8"?>
<!-- .ci/release sets the version and the platform, and puts the binary into target/classes. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.github.klamm</groupId>
  <artifactId>klamm-PLATFORM</artifactId>
  <version>0-SNAPSHOT</version>
  <description>Klamm's binary for PLATFORM</description>
  <licenses>
    <license><name>Apache-2.0</name></license>
  </licenses>
  <build>
    <plugins>
      <plugin><artifactId>maven-jar-plugin</artifactId><version>3.5.1</version></plugin>
    </plugins>
  </build>
</project>
