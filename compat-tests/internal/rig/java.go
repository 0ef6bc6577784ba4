package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// KafkaVersion is the release of Apache Kafka that Klamm is held against.
const KafkaVersion = "4.4.0"

// KafkaClasspath returns the class path of Kafka's broker, clients and tools.
func KafkaClasspath(t testing.TB) string {
	t.Helper()
	return Maven(t, "org.apache.kafka:kafka_2.13:"+KafkaVersion, "org.apache.kafka:kafka-tools:"+KafkaVersion)
}

// Maven returns a class path with the artifacts, each given as
// group:name:version, and all that they depend on.
func Maven(t testing.TB, artifacts ...string) string {
	t.Helper()
	var dependencies strings.Builder
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		require.Len(t, parts, 3, "%s is not group:name:version", artifact)
		fmt.Fprintf(&dependencies,
			"<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>",
			parts[0], parts[1], parts[2])
	}
	pom := "<project><modelVersion>4.0.0</modelVersion>" +
		"<groupId>klamm</groupId><artifactId>rig</artifactId><version>0</version>" +
		"<dependencies>" + dependencies.String() + "</dependencies></project>"

	dir := Cached(t, "maven", pom, func(dir string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644))
		install := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=lib")
		install.Dir = dir
		Run(t, install)
	})
	return filepath.Join(dir, "lib", "*")
}

// CompileJava compiles source files against a class path, with warnings as
// errors, and returns that class path with the new classes added.
func CompileJava(t testing.TB, classpath string, sources ...string) string {
	t.Helper()
	version := classpath
	for _, source := range sources {
		text, err := os.ReadFile(source)
		require.NoError(t, err)
		version += string(text)
	}
	dir := Cached(t, "classes", version, func(dir string) {
		flags := []string{"-Xlint:all,-path,-processing,-classfile", "-Werror", "-encoding", "UTF-8", "-cp", classpath, "-d", dir}
		Run(t, exec.Command("javac", append(flags, sources...)...))
	})
	return dir + string(os.PathListSeparator) + classpath
}

// quickJVM trades top speed for a cheap start, which is what a test wants.
var quickJVM = []string{"-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"}

// Java returns the command for a JVM. The arguments are any further JVM flags,
// the main class, and its arguments.
func Java(classpath string, args ...string) *exec.Cmd {
	return java(quickJVM, classpath, args...)
}

func java(flags []string, classpath string, args ...string) *exec.Cmd {
	cmd := exec.Command("java", flags...)
	cmd.Args = append(append(cmd.Args, "-cp", classpath), args...)
	return cmd
}
