package helm

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// pod stands in for a kubelet's care of one pod. Its root directory holds the binary and the volumes, and
// belongs to root, so the broker can write only to volumes.
type pod struct {
	*rig.Process
	cluster    *cluster
	name, root string
	spec       podSpec
	address    string // guarded by the cluster's mutex
	ready      bool   // likewise
}

func (c *cluster) newPod(ordinal int) *pod {
	p := &pod{cluster: c, name: fmt.Sprintf("%s-%d", name, ordinal), root: c.t.TempDir()}
	require.NoError(c.t, os.Chmod(p.root, 0o755))
	for _, dir := range []string{"proc", "etc", "usr/bin"} {
		require.NoError(c.t, os.MkdirAll(filepath.Join(p.root, dir), 0o755))
	}
	rig.Run(c.t, exec.Command("install", rig.Binary(c.t), filepath.Join(p.root, "usr/bin/klamm")))
	return p
}

// start runs the StatefulSet's present template. As in Kubernetes, the pod gets a new address each time.
func (p *pod) start() {
	c, t := p.cluster, p.cluster.t
	p.spec = c.release[statefulSet].Spec.Template.Spec
	p.mountVolumes()
	network := c.attach(p)

	container := p.spec.Containers[0]
	line := append(append([]string{}, container.Command...), container.Args...)
	env := []string{"PATH=/usr/bin", "KLAMM_IMAGE=true"} // the Dockerfile's
	for _, variable := range container.Env {
		if variable.ValueFrom.FieldRef.FieldPath == "metadata.name" {
			variable.Value = p.name
		}
		env = append(env, variable.Name+"="+variable.Value)
		for i := range line {
			line[i] = strings.ReplaceAll(line[i], "$("+variable.Name+")", variable.Value)
		}
	}
	cmd := exec.Command("ip", append([]string{"netns", "exec", string(network), "unshare", "--mount-proc", "--root", p.root,
		"--setuid", strconv.Itoa(p.spec.Security.User), "--setgid", strconv.Itoa(p.spec.Security.Group)}, line...)...)
	cmd.Env = env
	p.Process = rig.Start(t, p.name, cmd)
}

func (p *pod) awaitStarted() {
	p.Await("the start-up probe", func() bool { return p.passes(p.spec.Containers[0].Startup) })
}

func (p *pod) mountVolumes() {
	t := p.cluster.t
	paths := map[string]string{}
	for _, mount := range p.spec.Containers[0].Mounts {
		paths[mount.Name] = filepath.Join(p.root, mount.Path)
		require.NoError(t, os.MkdirAll(paths[mount.Name], 0o755))
	}
	writable := func(dir string) {
		require.NoError(t, os.Chown(dir, 0, p.spec.Security.FSGroup))
		require.NoError(t, os.Chmod(dir, 0o775|fs.ModeSetgid))
	}
	for _, claim := range p.cluster.release[statefulSet].Spec.Claims {
		writable(paths[claim.Metadata.Name])
		require.NoError(t, os.MkdirAll(filepath.Join(paths[claim.Metadata.Name], "lost+found"), 0o700))
	}
	for _, volume := range p.spec.Volumes {
		switch {
		case volume.ConfigMap != nil:
			p.project(paths[volume.Name], p.cluster.release["ConfigMap/"+volume.ConfigMap.Name].Data, 0o644)
		case volume.Secret != nil:
			p.project(paths[volume.Name], p.cluster.secrets[volume.Secret.Name], fs.FileMode(volume.Secret.Mode))
		default:
			writable(paths[volume.Name])
		}
	}
}

// project lays out a ConfigMap or a Secret as a kubelet does, behind the link ..data.
func (p *pod) project(dir string, files map[string]string, mode fs.FileMode) {
	t := p.cluster.t
	require.NotEmpty(t, files, "nothing to mount at %s", dir)
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "..1"), 0o755))
	require.NoError(t, os.Symlink("..1", filepath.Join(dir, "..data")))
	for file, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "..1", file), []byte(text), mode))
		require.NoError(t, os.Chown(filepath.Join(dir, "..1", file), 0, p.spec.Security.FSGroup))
		require.NoError(t, os.Symlink(filepath.Join("..data", file), filepath.Join(dir, file)))
	}
}

// port returns the address of a port that the container names.
func (p *pod) port(name string) string {
	for _, port := range p.spec.Containers[0].Ports {
		if port.Name == name {
			return net.JoinHostPort(p.address, strconv.Itoa(port.Number))
		}
	}
	return "no port is named " + name
}

func (p *pod) passes(probe probe) bool {
	client := http.Client{Timeout: rig.Patience, Transport: &http.Transport{DialContext: p.cluster.dialAddress, DisableKeepAlives: true}}
	response, err := client.Get("http://" + p.port(probe.Get.Port) + probe.Get.Path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (p *pod) awaitReady() {
	p.awaitStarted()
	p.Await("the readiness probe", func() bool {
		require.True(p.cluster.t, p.passes(p.spec.Containers[0].Liveness), "%s failed its liveness probe", p.name)
		return p.passes(p.spec.Containers[0].Readiness)
	})
	p.setReady(true)
}

func (p *pod) setReady(ready bool) {
	p.cluster.mutex.Lock()
	defer p.cluster.mutex.Unlock()
	p.ready = ready
}

// stop ends the pod with SIGTERM, and with SIGKILL after the grace period, which fails the test.
func (p *pod) stop() {
	p.setReady(false)
	grace, cancel := context.WithTimeout(p.cluster.t.Context(), time.Duration(p.spec.GraceSeconds)*time.Second)
	defer cancel()
	defer context.AfterFunc(grace, p.Kill)()
	require.NoError(p.cluster.t, p.Stop())
}
