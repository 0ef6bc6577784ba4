package clients

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

func kcat(ctx context.Context, j job, emit func(record)) error {
	args := append([]string{"-b", j.Bootstrap}, kcatSecurity(j)...)
	if j.Action == "produce" {
		return kcatProduce(ctx, args, j)
	}

	args = append(args, "-J", "-u", "-q")
	if j.Count > 0 {
		args = append(args, "-c", strconv.Itoa(j.Count))
	}
	switch {
	case j.Action == "join":
		args = append(args, "-X", "auto.offset.reset=earliest", "-X", "heartbeat.interval.ms=200", "-G", j.Group, cmp.Or(j.Pattern, j.Topic))
	case j.Since != 0:
		args = append(args, "-C", "-t", j.Topic, "-o", fmt.Sprint("s@", j.Since))
	default:
		args = append(args, "-C", "-t", j.Topic, "-o", "beginning")
	}
	return stream(ctx, exec.Command("kcat", args...), func(line []byte) error {
		var message struct {
			record
			Payload *string  `json:"payload"`
			Flat    []string `json:"headers"`
		}
		err := json.Unmarshal(line, &message)
		message.Value = message.Payload
		for pair := range slices.Chunk(message.Flat, 2) {
			message.Headers = append(message.Headers, [2]string(pair))
		}
		emit(message.record)
		return err
	})
}

func kcatSecurity(j job) (args []string) {
	switch {
	case j.CA != "":
		args = []string{"-X", "security.protocol=SASL_SSL", "-X", "ssl.ca.location=" + j.CA}
	case j.Mechanism != "":
		args = []string{"-X", "security.protocol=SASL_PLAINTEXT"}
	default:
		return nil
	}
	args = append(args, "-X", "sasl.mechanism="+j.Mechanism)
	if j.Mechanism == "OAUTHBEARER" {
		return append(args, "-X", "enable.sasl.oauthbearer.unsecure.jwt=true", "-X", "sasl.oauthbearer.config=principal="+user)
	}
	return append(args, "-X", "sasl.username="+user, "-X", "sasl.password="+password)
}

// kcatProduce runs kcat once for each run of records with the same headers, which are flags.
func kcatProduce(ctx context.Context, args []string, j job) error {
	args = append(args, "-P", "-t", j.Topic, "-z", j.Codec, "-K", "|", "-Z")
	var lines strings.Builder
	for i, r := range j.Records {
		fmt.Fprintf(&lines, "%s|%s\n", bytesOf(r.Key), bytesOf(r.Value))
		if i+1 < len(j.Records) && slices.Equal(r.Headers, j.Records[i+1].Headers) {
			continue
		}
		cmd := exec.CommandContext(ctx, "kcat", args...)
		for _, header := range r.Headers {
			cmd.Args = append(cmd.Args, "-H", header[0]+"="+header[1])
		}
		cmd.Stdin = strings.NewReader(lines.String())
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, output)
		}
		lines.Reset()
	}
	return nil
}
