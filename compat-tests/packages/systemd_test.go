package packages

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const unitPath = "root/usr/lib/systemd/system/klamm.service"

func TestSystemdAcceptsTheUnitAndFindsItHardened(t *testing.T) {
	p := newProject(t)
	p.run("dpkg-deb", "--extract", deb(t), "root")
	unit, err := os.ReadFile(p.path(unitPath))
	require.NoError(t, err)
	// verify wants the program to exist.
	unpacked := strings.Replace(string(unit), "ExecStart=/", "ExecStart="+p.path("root")+"/", 1)
	require.NoError(t, os.WriteFile(p.path("klamm.service"), []byte(unpacked), 0o644))
	// It exits 0 after a warning, such as for a key that it does not know.
	warnings, err := p.command("systemd-analyze", "verify", p.path("klamm.service")).CombinedOutput()
	require.NoError(t, err, string(warnings))
	require.NotContains(t, string(warnings), "klamm.service")
	p.run("systemd-analyze", "security", "--offline=true", "--threshold=20", p.path(unitPath))
}

func TestPackagedSettingsKeepToLoopback(t *testing.T) {
	p := newProject(t)
	p.run("dpkg-deb", "--extract", deb(t), "root")
	settings := p.run("KAFKA_COMPRESSION_TYPE=producer", "root/usr/bin/klamm", "config", "root/etc/klamm/server.properties")
	require.Regexp(t, `(?m) listeners=PLAINTEXT://localhost:9092$`, settings)
	require.Regexp(t, `(?m) log.dirs=/var/lib/klamm$`, settings)
	require.Regexp(t, `-rw-r----- root/klamm .* \./etc/klamm/server.properties`, p.run("dpkg-deb", "--contents", deb(t)))
}

func TestPurgingTheDebLeavesTheData(t *testing.T) {
	p := newProject(t)
	p.run("mkdir", "-p", "root/etc", "root/var/lib/dpkg")
	p.run("touch", "root/etc/passwd", "root/etc/group", "root/var/lib/dpkg/status")
	dpkg := []string{"dpkg", "--root", p.path("root"), "--log", p.path("log"), "--force-script-chrootless", "--force-depends", "--force-not-root", "--force-bad-path"}
	p.run(append(dpkg, "--install", deb(t))...)
	require.NoDirExists(t, p.path("root/etc/systemd"), "installing enables nothing")
	p.run("touch", "root/var/lib/klamm/meta.properties")
	p.run(append(dpkg, "--purge", "klamm")...)
	require.NoFileExists(t, p.path(unitPath))
	require.FileExists(t, p.path("root/var/lib/klamm/meta.properties"))
}
