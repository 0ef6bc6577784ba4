package dropin

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sys/unix"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// container is one container of the image. Its Process is its main command.
type container struct {
	*rig.Process
	t        *testing.T
	id, root string
	inner    rig.Namespace
	flags    []string
}

// container makes one, with the NAME=value lines of environment, and starts nothing in it.
func (n *network) container(name, environment string) *container {
	image(n.t)
	c := &container{t: n.t, inner: n.attach(name)}
	hosts := "127.0.0.1 localhost\n"
	for name, address := range addresses {
		hosts += address + " " + name + "\n"
	}
	c.mount("/etc/hosts", hosts)
	for line := range strings.Lines(environment) {
		if line = strings.TrimSpace(line); line != "" {
			c.flags = append(c.flags, "--env="+line)
		}
	}
	c.recreate()
	return c
}

// recreate gives the container a new file system, as docker compose down and up do.
func (c *container) recreate() {
	id := output(c.t, buildah("from", "--pull-never", imageName))
	// buildah may lay the image's anonymous volume over one that is mounted there, as no engine does.
	output(c.t, buildah("config", "--volume=/var/lib/kafka/data-", id))
	c.t.Cleanup(func() { rig.Run(c.t, buildah("rm", id)) })
	c.id, c.root = id, output(c.t, buildah("mount", id))
}

func (c *container) mount(path, content string) {
	source := filepath.Join(c.t.TempDir(), "file")
	require.NoError(c.t, os.WriteFile(source, []byte(content), 0o644))
	c.flags = append(c.flags, "--volume="+source+":"+path+":ro")
}

// volume mounts a new named volume, which an engine gives the owner and mode of what it covers.
func (c *container) volume(path string) (source string) {
	source = filepath.Join(c.t.TempDir(), "volume")
	rig.Run(c.t, exec.Command("cp", "--archive", filepath.Join(c.root, path), source))
	c.flags = append(c.flags, "--volume="+source+":"+path)
	return source
}

func (c *container) command(args ...string) *exec.Cmd {
	run := buildah(slices.Concat([]string{"run", "--network=host", "--no-hosts"}, c.flags, []string{c.id, "--"}, args)...)
	cmd := exec.Command("nsenter", append([]string{"--net=/run/netns/" + string(c.inner)}, run.Args...)...)
	cmd.Env = run.Env
	return cmd
}

// shell runs a line as docker exec or a CMD-SHELL health check would.
func (c *container) shell(line string) string {
	c.t.Helper()
	return output(c.t, c.command("/bin/sh", "-c", line))
}

func (c *container) launch(args ...string) {
	if len(args) == 0 {
		args = image(c.t).Cmd
	}
	c.Process = rig.Start(c.t, "the container", c.command(args...))
}

func (c *container) awaitLine(text string) {
	c.t.Helper()
	c.Await("the line "+text, func() bool { return strings.Contains(c.Log(), text) })
}

func (c *container) awaitHealthy() {
	c.t.Helper()
	c.awaitLine("Transitioning from RECOVERY to RUNNING")
	rig.Run(c.t, c.command(image(c.t).Healthcheck.Test[1:]...))
}

func (c *container) start() {
	c.t.Helper()
	c.launch()
	c.awaitHealthy()
}

func (c *container) stop() {
	c.t.Helper()
	c.inner.Signal(c.t, unix.SIGTERM, "klamm")
	require.NoError(c.t, c.Wait())
}

// roundTripFromHost produces a record through a published port, and reads it in a group.
func (n *network) roundTripFromHost(port string, options ...kgo.Opt) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), rig.Patience)
	defer cancel()
	topic := rand.Text()
	client := rig.Client(n.t, []string{"localhost:" + port}, append([]kgo.Opt{kgo.Dialer(n.dialFromHost), kgo.AllowAutoTopicCreation(),
		kgo.DefaultProduceTopic(topic), kgo.ConsumeTopics(topic), kgo.ConsumerGroup(topic)}, options...)...)
	defer client.Close()
	require.NoError(n.t, client.ProduceSync(ctx, kgo.StringRecord("from the host")).FirstErr())
	fetches := client.PollRecords(ctx, 1)
	require.NoError(n.t, fetches.Err())
	require.Equal(n.t, "from the host", string(fetches.Records()[0].Value))
}

// roundTrip does the same with the image's own tools.
func (c *container) roundTrip(address string) {
	c.t.Helper()
	flags := fmt.Sprintf("--bootstrap-server %s --topic %s", address, rand.Text())
	require.Equal(c.t, "from a container", c.shell("echo from a container | kafka-console-producer "+flags+
		" && kafka-console-consumer.sh --from-beginning --max-messages 1 --group readers "+flags))
}
