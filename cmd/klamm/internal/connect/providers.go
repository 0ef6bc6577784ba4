package connect

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/klamm/klamm/internal/configprovider"
	"github.com/klamm/klamm/internal/jvm"
)

// supplied is what config providers have put into any properties of this process.
var supplied configprovider.Redactor

// Redact returns an error without the values that config providers have supplied.
func Redact(err error) error { return supplied.Error(err) }

// fillPlaceholders has the providers that the properties declare fill them in.
func (p Properties) fillPlaceholders() error {
	if p["config.providers"] == "" {
		return nil
	}
	system, err := jvm.ForTool(os.Getenv)
	if err != nil {
		return err
	}
	providers, err := configprovider.Declare(p, os.LookupEnv, system)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if configprovider.IsKey(key) {
			continue
		}
		filled, values, fillErr := providers.Fill(p[key])
		if fillErr != nil {
			err = errors.Join(err, fmt.Errorf("%s %w", key, fillErr))
		}
		p[key] = filled
		supplied.Add(values...)
	}
	return err
}
