package connect

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const maxAnswerBytes = 256 << 20

// HTTP is the flags that say how to reach a Klamm broker's HTTP API.
type HTTP struct {
	// Timeout bounds each request. Its value at Register is the flag's default.
	Timeout time.Duration

	address, servers, file string
	login                  Login
	// properties, if there are any, stand for file and login.
	properties Properties
}

// NewHTTP is for a command with flags of its own, whose properties Login.Apply has been through.
func NewHTTP(address string, properties Properties, timeout time.Duration) *HTTP {
	return &HTTP{Timeout: timeout, address: address, properties: properties}
}

// Register adds the flags to a command.
func (h *HTTP) Register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&h.address, "http", "", "ask the broker whose HTTP address is `HOST:PORT` (default $KLAMM_HTTP_ADDRESS, or 127.0.0.1:9080)")
	flags.StringVar(&h.file, "command-config", "", "take TLS settings and credentials from a Kafka client's properties `FILE`")
	flags.DurationVar(&h.Timeout, "timeout", h.Timeout, "how long to wait for the answer")
	flags.StringVarP(&h.servers, "bootstrap-server", "b", "", "in place of --http, ask the broker whose Kafka address is `HOST:PORT[,...]`")
	flags.StringVar(&h.login.Mechanism, "sasl", "", "log in to the broker of -b with `MECHANISM` (default PLAIN with --user)")
	command.MarkFlagsMutuallyExclusive("http", "bootstrap-server")
	h.login.Register(command)
}

// Address returns the address that is asked.
func (h *HTTP) Address() string {
	return cmp.Or(h.address, os.Getenv("KLAMM_HTTP_ADDRESS"), "127.0.0.1:9080")
}

// Ask sends body, unless it is nil, as JSON. It returns the answer and its
// status; an answer that is one of the API's errors becomes the error.
func (h *HTTP) Ask(ctx context.Context, method, path string, body any) (answer []byte, status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	if h.address == "" && h.servers != "" {
		if err := h.discover(ctx); err != nil {
			return nil, 0, err
		}
	}
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return nil, 0, err
		}
	}
	response, err := h.roundTrip(ctx, method, path, encoded)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return nil, 0, fmt.Errorf("reading the answer from %s: %w", h.Address(), err)
	}
	var refusal struct{ Error string }
	switch {
	case json.Unmarshal(answer, &refusal) != nil, refusal.Error == "":
		return answer, response.StatusCode, nil
	case response.StatusCode == http.StatusUnauthorized:
		return nil, 0, fmt.Errorf("%s\npass --user and set KLAMM_PASSWORD, or pass --token", refusal.Error)
	}
	return nil, 0, errors.New(refusal.Error)
}

// settings reads the file once, since it may be a pipe.
func (h *HTTP) settings() (Properties, error) {
	if h.properties == nil {
		properties, err := ReadFile(h.file)
		if err == nil {
			err = h.login.Apply(properties)
		}
		if err != nil {
			return nil, err
		}
		h.properties = properties
	}
	return h.properties, nil
}

func (h *HTTP) roundTrip(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	base := strings.TrimSuffix(h.Address(), "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("--http %q is not HOST:PORT", h.Address())
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	properties, err := h.settings()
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
	return nil, fmt.Errorf("cannot ask %s: %w\n%s", h.Address(), err, advice)
}
