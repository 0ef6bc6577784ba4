package connect

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"
)

// Flags are the options that say which cluster to reach, and how.
type Flags struct {
	servers, file string
	pairs         []string
}

// Register adds the flags, under the names that Kafka's tools use.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.servers, "bootstrap-server", "b", "", "connect to the brokers at `HOST:PORT[,...]`")
	f.RegisterSettings(flags)
}

// RegisterSettings adds the flags for a command that talks to no broker.
func (f *Flags) RegisterSettings(flags *pflag.FlagSet) {
	flags.StringVar(&f.file, "command-config", "", "read client settings, such as TLS and SASL, from the properties `FILE`")
	flags.StringArrayVar(&f.pairs, "command-property", nil, "set a client setting, as `KEY=VALUE`; may be repeated")
}

// Given reports whether any of the flags was given, so that the cluster may not be the one that the environment names.
func (f *Flags) Given() bool { return f.servers != "" || f.file != "" || len(f.pairs) > 0 }

// Properties returns defaults, with the file and then the flags laid over them.
func (f *Flags) Properties(defaults Properties) (Properties, error) {
	file, err := readFile(f.file, os.Stderr)
	if err != nil {
		return nil, err
	}
	pairs, err := ParsePairs("--command-property", f.pairs)
	if err != nil {
		return nil, err
	}
	given := file.With(pairs)
	if err := given.fillPlaceholders(); err != nil {
		return nil, err
	}
	joined := defaults.With(given)
	joined["bootstrap.servers"] = cmp.Or(f.servers, joined["bootstrap.servers"])
	return joined, nil
}
