package main

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/broker"
)

// settingsFlags are the flags that decide a broker's settings.
type settingsFlags struct {
	dataDir, listen string
	overrides       []string
}

func (f *settingsFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.dataDir, "data-dir", "", "keep the data in `DIR` (default ./klamm-data)")
	flags.StringVar(&f.listen, "listen", "", "serve Kafka clients on `HOST:PORT`; port 0 picks a free one (default localhost:9092)")
	flags.StringArrayVar(&f.overrides, "override", nil, "set one of Kafka's broker settings, as `KEY=VALUE`; may be repeated")
}

// config joins the flags, the environment and the FILE that args may hold.
func (f *settingsFlags) config(args []string) (broker.Config, error) {
	config := broker.Config{Environ: os.Environ(), DataDir: f.dataDir, Listen: f.listen, Settings: map[string]string{}}
	if len(args) > 0 {
		config.File = args[0]
	}
	if f.listen != "" {
		if err := checkAddress("--listen", f.listen); err != nil {
			return config, err
		}
	}
	for _, override := range f.overrides {
		key, value, ok := strings.Cut(override, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return config, fmt.Errorf("--override %q is not KEY=VALUE", override)
		}
		config.Settings[key] = value
	}
	return config, nil
}

func checkAddress(flag, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%s %q is not HOST:PORT, such as 127.0.0.1:9092", flag, address)
	}
	return nil
}
