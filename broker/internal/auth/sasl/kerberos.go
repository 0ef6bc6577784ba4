package sasl

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	kgosasl "github.com/twmb/franz-go/pkg/sasl"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/setting"
)

// newKerberos serves GSSAPI to whoever has a ticket for the principal in JAAS.
func newKerberos(settings *config.Settings, listener string, module kerberos.Module) (func() conversation, error) {
	if module == nil {
		return nil, errors.New(`GSSAPI (Kerberos) has no keytab: set listener.name.<listener>.gssapi.sasl.jaas.config to ` + kerberos.LoginModule +
			` required useKeyTab=true keyTab="FILE" principal="kafka/HOST@REALM"; or put that module in the KafkaServer section of the JAAS file; ` +
			`or set sasl.enabled.mechanisms to other mechanisms`)
	}
	rules, err := parsePrincipalRules(setting.SASLKerberosPrincipalToLocalRules.Get(settings.ForListener(listener, kerberos.Mechanism)))
	if err != nil {
		return nil, err
	}
	krb5, err := kerberosConfig(settings)
	if err != nil {
		return nil, err
	}
	acceptor, err := kerberos.NewAcceptor(module, krb5)
	if err != nil {
		return nil, fmt.Errorf("GSSAPI: %w", err)
	}
	return func() conversation {
		exchange := acceptor.Begin()
		return func(_ context.Context, token []byte, _ *metadata.Image) ([]byte, *identity, error) {
			answer, proved, err := exchange.Step(token)
			if proved == nil {
				return answer, nil, err
			}
			user, err := rules.userOf(*proved, acceptor.DefaultRealm())
			return nil, &identity{user: user}, err
		}
	}, nil
}

func kerberosClient(settings *config.Settings, listener string, module kerberos.Module) (kgosasl.Mechanism, error) {
	krb5, err := kerberosConfig(settings)
	if err != nil {
		return nil, err
	}
	if module == nil || module["principal"] == "*" {
		return nil, fmt.Errorf("%w: its JAAS options for GSSAPI need a keytab and one principal", ErrNoCredentials)
	}
	settings = settings.ForListener(listener, kerberos.Mechanism)
	return kerberos.NewInitiator(module, krb5, setting.SASLKerberosServiceName.Get(settings), kerberos.Renewal{
		WindowFactor: setting.SASLKerberosTicketRenewWindowFactor.Get(settings),
		Jitter:       setting.SASLKerberosTicketRenewJitter.Get(settings),
		MinInterval:  time.Duration(min(setting.SASLKerberosMinTimeBeforeRelogin.Get(settings), math.MaxInt32)) * time.Millisecond,
		KinitCommand: setting.SASLKerberosKinitCmd.Get(settings),
	})
}

func kerberosConfig(settings *config.Settings) (*kerberos.Config, error) {
	return kerberos.ReadConfig(setting.JavaSecurityKrb5Conf.Get(settings), settings.SystemProperties())
}
