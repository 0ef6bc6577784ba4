package packages

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const python = ".venv/bin/python"

// The commands here are those of docs/install.md and examples/README.md.

func (p *project) installRequirements() {
	p.run("python3", "-m", "venv", ".venv")
	p.run(python, "-m", "pip", "install", "--quiet", "-r", "requirements.txt")
}

func withWheel(t testing.TB) *project {
	p := example(t, "pytest")
	p.installRequirements()
	p.run(python, "-m", "pip", "install", "--no-index", "--find-links", released(t, "dist"), "klamm=="+version)
	return p
}

func withTarballs(t testing.TB) *project {
	p := example(t, "node")
	p.run("npm", "install", "--no-audit", "--ignore-scripts", "--save-dev", released(t, "dist", "klamm-"+version+".tgz"))
	return p
}

// withJars also returns its Maven repository. That is not the user's, and it keeps all but Klamm between runs.
func withJars(t testing.TB) (p *project, repository string) {
	p = example(t, "spring-boot")
	repository = rig.Cached(t, "maven-repository", "1", func(string) {})
	require.NoError(t, os.RemoveAll(filepath.Join(repository, "io/github/klamm")))
	p.environ = append(p.environ, "XDG_CACHE_HOME="+t.TempDir(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 -Dmaven.repo.local="+repository)
	for _, artifact := range []string{"klamm", "klamm-linux-" + runtime.GOARCH} {
		file := released(t, "dist", artifact+"-"+version)
		p.run("mvn", "--batch-mode", "install:install-file", "-Dfile="+file+".jar", "-DpomFile="+file+".pom")
	}
	return p, repository
}

func deb(t testing.TB) string {
	return released(t, "dist", "klamm_"+version+"_"+runtime.GOARCH+".deb")
}
