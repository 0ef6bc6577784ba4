package operations

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// operator runs klamm's commands against a cluster.
type operator struct {
	t         *testing.T
	bootstrap string
	login     []string
}

func (o operator) command(line string) *exec.Cmd {
	words := slices.Concat(strings.Fields(line), o.login)
	if words[0] != "events" && words[0] != "doctor" {
		words = append(words, "-b", o.bootstrap)
	}
	return exec.Command(rig.Binary(o.t), words...)
}

// try returns a command's output, and an error that has its notes.
func (o operator) try(input, line string) (string, error) {
	var notes strings.Builder
	cmd := o.command(line)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &notes
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("klamm %s: %w\n%s", line, err, &notes)
	}
	return string(out), err
}

func (o operator) pipe(input, line string) string {
	o.t.Helper()
	out, err := o.try(input, line)
	require.NoError(o.t, err)
	return out
}

func (o operator) run(line string) string { o.t.Helper(); return o.pipe("", line) }

// step runs a command, and logs all that the operator sees of it.
func (o operator) step(line string) {
	o.t.Helper()
	out, err := o.command(line).CombinedOutput()
	o.t.Logf("klamm %s\n%s", line, out)
	require.NoError(o.t, err)
}

func (o operator) await(check func(*assert.CollectT)) {
	o.t.Helper()
	require.EventuallyWithT(o.t, check, rig.Patience, 200*time.Millisecond)
}

// awaitOutput repeats a command until it succeeds and prints something.
func (o operator) awaitOutput(line, part string) {
	o.t.Helper()
	o.await(func(t *assert.CollectT) {
		out, err := o.try("", line)
		require.NoError(t, err)
		require.Contains(t, out, part)
	})
}

type broker struct {
	Broker                       int32
	State, Controller            string
	Leaders, Replicas, OutOfSync int
}

// awaitWhole waits until exactly these brokers are listed, all up and in sync, and so many of them vote.
func (o operator) awaitWhole(voters int, ids ...int32) (brokers []broker) {
	o.t.Helper()
	o.await(func(t *assert.CollectT) {
		out, err := o.try("", "brokers --json")
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(out), &brokers))
		var whole []int32
		voting := 0
		for _, b := range brokers {
			require.Equal(t, "up", b.State)
			require.Zero(t, b.OutOfSync)
			if whole = append(whole, b.Broker); b.Controller != "" {
				voting++
			}
		}
		require.Equal(t, ids, whole)
		require.Equal(t, voters, voting)
	})
	return brokers
}

// requireEven also checks that no throttle is left.
func (o operator) requireEven(brokers []broker) {
	o.t.Helper()
	for _, b := range brokers {
		for _, other := range brokers {
			require.InDelta(o.t, b.Replicas, other.Replicas, 1, "%+v", brokers)
			require.InDelta(o.t, b.Leaders, other.Leaders, 1, "%+v", brokers)
		}
		require.NotContains(o.t, o.run(fmt.Sprint("brokers config ", b.Broker)), "throttled")
	}
	require.NotContains(o.t, o.run("topics describe "+topic), "throttled")
}

// killBalance kills a balance while its throttle holds a copy back.
func (o operator) killBalance() {
	o.t.Helper()
	process := rig.Start(o.t, "klamm brokers balance", o.command("brokers balance --execute --throttle 0.01"))
	process.Await("a reassignment", func() bool {
		var plan struct{ UnderWay int }
		out, err := o.try("", "brokers balance --json")
		return err == nil && json.Unmarshal([]byte(out), &plan) == nil && plan.UnderWay > 0
	})
	process.Kill()
	o.awaitOutput("topics describe "+topic, "throttled.replicas")
}
