package sasl

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
)

// These bound a request to an identity provider, for its keys or for a token.
const (
	providerTimeout  = 10 * time.Second
	maxProviderBytes = 1 << 20
)

func parseLocation(settings *config.Settings, key string) (*url.URL, error) {
	location, err := url.Parse(settings.String(key))
	if err != nil || location.Scheme != "file" && location.Scheme != "http" && location.Scheme != "https" {
		return nil, fmt.Errorf("%s must be a file:, http: or https: URL", key)
	}
	return location, nil
}

// fetch returns the body of a reply, or the content of a file: URL.
func fetch(ctx context.Context, request *http.Request) ([]byte, error) {
	if request.URL.Scheme == "file" {
		return os.ReadFile(request.URL.Opaque + request.URL.Path)
	}
	// Without keep-alive no goroutine outlives the request.
	client := http.Client{Timeout: providerTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxProviderBytes))
}
