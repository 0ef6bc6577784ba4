package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPython(t *testing.T) {
	p := withWheel(t)
	require.Contains(t, p.run(python, "-m", "pytest"), "2 passed")
	p.leavesNothingBehind(t, "start", python, "-c", "import klamm, sys; print(klamm.start().pid, flush=True); sys.stdin.read()")
	p.hasTheCommand(t, ".venv/bin/klamm")
}

func TestNode(t *testing.T) {
	p := withTarballs(t)
	require.Contains(t, p.run("node", "--test", "--test-reporter=tap"), "# pass 1")
	p.leavesNothingBehind(t, "start", "node", "-e", "require('klamm').start().then((k) => { console.log(String(k.pid)); process.stdin.resume(); })")
	p.hasTheCommand(t, "node_modules/.bin/klamm")
}

func TestSpringBoot(t *testing.T) {
	p, repository := withJars(t)
	require.Contains(t, p.run("mvn", "--batch-mode", "test"), "Tests run: 1, Failures: 0, Errors: 0, Skipped: 0")

	jars, err := filepath.Glob(filepath.Join(repository, "io/github/klamm/*/*/*.jar"))
	require.NoError(t, err)
	p.add("Hold.java")
	p.leavesNothingBehind(t, "start", "java", "-cp", strings.Join(jars, ":"), "Hold.java")
}

func TestKlammRunFromTheDeb(t *testing.T) {
	p := example(t, "run")
	p.installRequirements()
	p.run("dpkg-deb", "--extract", deb(t), "root")
	// The exit status is unittest's, which fails if the named test is missing.
	p.run("root/usr/bin/klamm", "run", "--apply", "seed.yaml", "--", python, "-m", "unittest", "test_orders.OrdersTest")
	p.hasTheCommand(t, "root/usr/bin/klamm")
}

func TestTheDebMakesAUserForItsDataDirectory(t *testing.T) {
	p := newProject(t)
	require.Regexp(t, `drwxr-x--- klamm/klamm .* \./var/lib/klamm/`, p.run("dpkg-deb", "--contents", deb(t)))
	require.Equal(t, runtime.GOARCH, p.run("dpkg-deb", "--field", deb(t), "Architecture"))

	p.run("dpkg-deb", "--control", deb(t), "control")
	p.run("mkdir", "-p", "root/etc")
	p.run("touch", "root/etc/passwd", "root/etc/group")
	for _, action := range []string{"install", "upgrade"} {
		p.run("DPKG_ROOT="+p.path("root"), "control/preinst", action)
	}
	users, err := os.ReadFile(p.path("root/etc/passwd"))
	require.NoError(t, err)
	require.Regexp(t, `^klamm:.:\d{3}:\d{3}:Klamm:/var/lib/klamm:/usr/sbin/nologin\n$`, string(users))
}

func (p *project) hasTheCommand(t *testing.T, klamm string) {
	require.Contains(t, p.run(klamm, "version"), "klamm v"+version+" ")
	var exit *exec.ExitError
	require.ErrorAs(t, p.command(klamm, "run", "--", "sh", "-c", "exit 7").Run(), &exit)
	require.Equal(t, 7, exit.ExitCode())
	p.leavesNothingBehind(t, "run", klamm, "run", "--", "sh", "-c", "echo $PPID; exec cat")
}
