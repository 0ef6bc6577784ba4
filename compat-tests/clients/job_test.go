package clients

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// job is one thing for a client to do. Every driver knows these actions:
//
//	produce  send Records to Topic with Codec; in a transaction that ends as Transaction says
//	read     emit Count committed records of partition 0, from the start or from the time Since
//	join     emit records as a member of Group, subscribed to Topic or Pattern, until
//	         stopped; or until Count, and then commit by hand
//	admin    create Topic with two partitions and a retention.ms of 12345678, add a third,
//	         emit the partition count and that setting as key and value, and delete it
type job struct {
	Action      string   `json:"action"`
	Bootstrap   string   `json:"bootstrap"`
	Topic       string   `json:"topic"`
	Pattern     string   `json:"pattern"`
	Group       string   `json:"group"`
	Codec       string   `json:"codec"`
	Transaction string   `json:"transaction"`
	Records     []record `json:"records"`
	Count       int      `json:"count"`
	Since       int64    `json:"since"`
	// Mechanism, if set, logs in as user with password. CA, if set, is the PEM file to trust.
	Mechanism string `json:"mechanism"`
	CA        string `json:"ca"`
}

const (
	user     = "alice"
	password = "alice-secret"
)

type record struct {
	Topic     string      `json:"topic"`
	Partition int32       `json:"partition"`
	Offset    int64       `json:"offset"`
	Key       *string     `json:"key"`
	Value     *string     `json:"value"`
	Headers   [][2]string `json:"headers"`
}

func textOf(data []byte) *string {
	if data == nil {
		return nil
	}
	return new(string(data))
}

func bytesOf(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

// driver does a job with one client. Ending ctx asks a member to leave.
type driver func(ctx context.Context, j job, emit func(record)) error

// program is the driver that passes the job to a command as its last argument.
func program(command *exec.Cmd) driver {
	return func(ctx context.Context, j job, emit func(record)) error {
		argument, err := json.Marshal(j)
		if err != nil {
			return err
		}
		cmd := exec.Command(command.Path, command.Args[1:]...)
		cmd.Args, cmd.Env = append(cmd.Args, ascii(argument)), command.Env
		return stream(ctx, cmd, func(line []byte) error {
			var r record
			err := json.Unmarshal(line, &r)
			emit(r)
			return err
		})
	}
}

// ascii escapes JSON so that it survives a command line in any locale.
func ascii(document []byte) string {
	var escaped strings.Builder
	for _, r := range string(document) {
		if r < 0x80 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}

// stream runs a command, hands over each line that it prints, and sends it
// SIGTERM when ctx ends.
func stream(ctx context.Context, cmd *exec.Cmd, each func(line []byte) error) error {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()

	var unreadable error
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if err := each(lines.Bytes()); err != nil {
			unreadable = fmt.Errorf("%w in %q", err, lines.Text())
		}
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%w\n%s", err, stderr.String())
	}
	return unreadable
}
