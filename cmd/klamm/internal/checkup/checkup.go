// Package checkup is klamm doctor: it asks a broker's HTTP API for the doctor's
// report, and lays that out for a person.
package checkup

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

const (
	foundSomething = 1
	couldNotAsk    = 2

	maxReportBytes = 256 << 20
)

// ExitError asks for an exit status. Without a Cause there is nothing more to print.
type ExitError struct {
	Status int
	Cause  error
}

func (e *ExitError) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit status %d", e.Status)
	}
	return e.Cause.Error()
}

type checkup struct {
	address, file string
	login         connect.Login
	timeout       time.Duration
	json          bool
}

// Command returns klamm doctor.
func Command() *cobra.Command {
	var c checkup
	command := &cobra.Command{
		Use:   "doctor [GROUP]",
		Short: "Say why consumers are behind",
		Long: "Say why consumers are behind, for one group or the whole cluster. Any broker can be asked.\n" +
			"The exit status is 0 when all is well, 1 on findings, and 2 when the cluster cannot be asked.",
		ValidArgsFunction: c.completeGroups,
		// Scripts read 1 as findings, so a mistake in the command line must not give it.
		Args: func(command *cobra.Command, args []string) error {
			return failure(cmp.Or(cobra.MaximumNArgs(1)(command, args), command.ValidateFlagGroups()))
		},
		RunE: c.run,
	}
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return failure(fmt.Errorf("%w; see %s --help", err, command.CommandPath()))
	})
	flags := command.Flags()
	flags.StringVar(&c.address, "http", "", "ask the broker whose HTTP address is `HOST:PORT` (default $KLAMM_HTTP_ADDRESS, or 127.0.0.1:9080)")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	flags.StringVar(&c.file, "command-config", "", "take TLS settings and credentials from a Kafka client's properties `FILE`")
	flags.DurationVar(&c.timeout, "timeout", 30*time.Second, "how long to wait for the report")
	c.login.Register(command)
	return command
}

func failure(cause error) error {
	if cause == nil {
		return nil
	}
	return &ExitError{couldNotAsk, cause}
}

func (c *checkup) run(command *cobra.Command, args []string) error {
	group := strings.Join(args, "")
	r, err := c.ask(command.Context(), group)
	if err != nil {
		return failure(err)
	}
	if out := command.OutOrStdout(); c.json {
		err = terminal.PrintJSON(out, r.raw, "  ")
	} else {
		err = r.print(out, styleFor(out), group != "")
	}
	switch {
	case err != nil && !terminal.IsClosedPipe(err):
		return failure(err)
	case len(r.Findings) > 0:
		return &ExitError{Status: foundSomething}
	case len(r.Gaps) > 0:
		return failure(errors.New("part of the cluster could not be examined"))
	}
	return nil
}

func (c *checkup) ask(ctx context.Context, group string) (r report, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	address := cmp.Or(c.address, os.Getenv("KLAMM_HTTP_ADDRESS"), "127.0.0.1:9080")
	response, err := c.get(ctx, address, group)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if r.raw, err = io.ReadAll(io.LimitReader(response.Body, maxReportBytes)); err != nil {
		return r, fmt.Errorf("reading the report from %s: %w", address, err)
	}
	switch err := json.Unmarshal(r.raw, &r); {
	case r.Error != "" && response.StatusCode == http.StatusUnauthorized:
		return r, fmt.Errorf("%s\npass --user and set KLAMM_PASSWORD, or pass --token", r.Error)
	case r.Error != "":
		return r, errors.New(r.Error)
	case err != nil, response.StatusCode != http.StatusOK, r.Findings == nil:
		return r, fmt.Errorf("%s answered %s, with no report\ncheck that --http names a Klamm broker's HTTP address", address, response.Status)
	}
	return r, nil
}

func (c *checkup) get(ctx context.Context, address, group string) (*http.Response, error) {
	base := strings.TrimSuffix(address, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/api/v1/doctor?group="+url.QueryEscape(group), nil)
	if err != nil {
		return nil, fmt.Errorf("--http %q is not HOST:PORT", address)
	}
	properties, err := connect.ReadFile(c.file)
	if err == nil {
		err = c.login.Apply(properties)
	}
	transport := &http.Transport{DisableKeepAlives: true}
	if err == nil {
		transport.TLSClientConfig, err = properties.SecureHTTP(request)
	}
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err == nil {
		return response, nil
	}
	advice := "pass --http with a running Klamm broker's HTTP address, which is not its Kafka port"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		advice = "pass the authority that signed the broker's certificate with --tls-ca"
	}
	return nil, fmt.Errorf("cannot ask %s: %w\n%s", address, err, advice)
}

func (c *checkup) completeGroups(command *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	c.timeout = min(c.timeout, 2*time.Second)
	r, _ := c.ask(command.Context(), "") // a broker that cannot be asked offers nothing
	for _, g := range r.Groups {
		if len(args) == 0 && strings.HasPrefix(g.Group, prefix) && terminal.Escape(g.Group) == g.Group {
			names = append(names, g.Group)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
