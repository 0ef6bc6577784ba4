package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// logFlags say how much the broker logs, and in what form.
type logFlags struct {
	level, format string
}

var logLevels = []string{"trace", "debug", "info", "warn", "error"}

func (f *logFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.level, "log-level", "info", "log from this `LEVEL` up: trace (every request), debug, info, warn or error")
	command.Flags().StringVar(&f.format, "log-format", "text", "log in this `FORMAT`: text or json")
}

// writer returns what turns the broker's JSON lines into the chosen form.
func (f *logFlags) writer(out io.Writer) (io.Writer, error) {
	if !slices.Contains(logLevels, f.level) {
		return nil, fmt.Errorf("--log-level must be one of %s, not %q", strings.Join(logLevels, ", "), f.level)
	}
	switch f.format {
	case "json":
		return out, nil
	case "text":
		return zerolog.ConsoleWriter{Out: escapedLines{out}, NoColor: true, TimeFormat: "2006-01-02 15:04:05"}, nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, not %q", f.format)
}

// escapedLines takes one log entry a write, and keeps it on one line whatever
// a client put into it.
type escapedLines struct{ out io.Writer }

func (w escapedLines) Write(entry []byte) (int, error) {
	// A log that nobody reads any more is no reason to disturb the broker.
	_, _ = io.WriteString(w.out, terminal.Escape(strings.TrimSuffix(string(entry), "\n"))+"\n")
	return len(entry), nil
}
