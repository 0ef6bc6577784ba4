package connect

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/sr"
)

// registryPrefix begins the settings that Confluent's clients keep for the registry alone.
const registryPrefix = "schema.registry."

// Registry is the flags that say which schema registry to ask.
type Registry struct{ url, http string }

// Register adds the flags.
func (r *Registry) Register(flags *pflag.FlagSet) {
	flags.StringVar(&r.http, "http", "", "use the registry of the broker whose HTTP address is `HOST:PORT` (default $KLAMM_HTTP_ADDRESS, or 127.0.0.1:9080)")
	flags.StringVar(&r.url, "registry", "", "use the schema registry at `URL`, which need not be Klamm's")
}

// Named reports whether the user chose a registry, rather than leaving it to the environment and the default.
func (r *Registry) Named(p Properties) bool {
	return cmp.Or(r.url, r.http, p["schema.registry.url"]) != ""
}

// Meant says which of the properties the user gave for the registry, and not for a cluster.
type Meant struct{ Login, TLS bool }

// Client returns a client for properties that Login.Apply has been through.
//
// A broker's own registry is reached with the cluster's login and TLS. One that is named by a URL
// may be someone else's: it gets only what is meant for it, and otherwise its scheme decides on TLS.
func (r *Registry) Client(p Properties, meant Meant) (*sr.Client, error) {
	timeout, err := p.Timeout()
	if err != nil {
		return nil, err
	}
	addresses := cmp.Or(r.url, p["schema.registry.url"])
	byURL := addresses != "" && r.http == ""
	if !byURL {
		addresses = strings.TrimSuffix((&HTTP{address: r.http}).Address(), "/") + "/registry"
	}
	routes, urls := registryRoutes{}, []string{}
	for address := range strings.SplitSeq(addresses, ",") {
		target, route, err := p.registryRoute(strings.TrimSpace(address), byURL, meant)
		if err != nil {
			return nil, err
		}
		routes[target.Host], urls = route, append(urls, target.String())
	}
	return sr.NewClient(sr.URLs(urls...), sr.UserAgent("klamm"), sr.HTTPClient(&http.Client{
		Transport: routes, Timeout: timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
}

// registryRoute returns an address as a URL without credentials, and how to reach it.
func (p Properties) registryRoute(address string, byURL bool, meant Meant) (*url.URL, registryRoute, error) {
	hasScheme := strings.Contains(address, "://")
	if !hasScheme {
		address = "http://" + address
	}
	request, err := http.NewRequest(http.MethodGet, address, nil)
	// The address is not repeated, since it may hold a password.
	if err != nil || request.URL.Hostname() == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" ||
		strings.Contains(request.URL.Path+request.URL.RawQuery+request.URL.Fragment, "@") {
		return nil, registryRoute{}, errors.New("the registry's address is not HOST:PORT or http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]\nin a password, write / as %2F, and likewise ? # % and commas")
	}
	p, transport := p.withRegistryTLS(), &http.Transport{MaxIdleConnsPerHost: 8}
	if byURL {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if byURL && hasScheme && !meant.TLS {
		p["security.protocol"] = strings.Replace(p["security.protocol"], "SSL", "PLAINTEXT", 1)
	}
	if transport.TLSClientConfig, err = p.SecureHTTP(request); err != nil {
		return nil, registryRoute{}, err
	}
	setting := func(key string) string { return cmp.Or(p[registryPrefix+key], p[key]) }
	switch user, password, _ := strings.Cut(setting("basic.auth.user.info"), ":"); {
	case meant.Login:
	case request.URL.User != nil:
		password, _ = request.URL.User.Password()
		request.SetBasicAuth(request.URL.User.Username(), password)
	case setting("basic.auth.credentials.source") == "SASL_INHERIT", !byURL && request.Header.Get("Authorization") != "":
	case user != "":
		request.SetBasicAuth(user, password)
	case setting("bearer.auth.token") != "":
		request.Header.Set("Authorization", "Bearer "+setting("bearer.auth.token"))
	default:
		request.Header.Del("Authorization")
	}
	request.URL.User = nil
	return request.URL, registryRoute{transport, request.Header.Get("Authorization")}, nil
}

// withRegistryTLS returns a copy in which schema.registry.ssl.* replaces ssl.*, if there is any.
func (p Properties) withRegistryTLS() Properties {
	own := Properties{}
	for key, value := range p {
		if strings.HasPrefix(key, registryPrefix+"ssl.") {
			own[strings.TrimPrefix(key, registryPrefix)] = value
		}
	}
	if len(own) == 0 {
		return p.With(nil)
	}
	for key, value := range p {
		if !strings.HasPrefix(key, "ssl.") {
			own[key] = value
		}
	}
	return Properties{"ssl.truststore.location": ""}.With(own)
}

func isRegistryKey(key string) bool {
	switch strings.TrimPrefix(key, registryPrefix) {
	case "basic.auth.user.info", "basic.auth.credentials.source", "bearer.auth.token":
		return true
	}
	return key == "schema.registry.url" || strings.HasPrefix(key, registryPrefix+"ssl.")
}

type registryRoute struct {
	transport     *http.Transport
	authorization string
}

// registryRoutes gives each host its own TLS settings and credentials, and bounds the answers.
type registryRoutes map[string]registryRoute

func (routes registryRoutes) RoundTrip(request *http.Request) (*http.Response, error) {
	route, known := routes[request.URL.Host]
	if !known {
		return nil, fmt.Errorf("%s is not one of the registry's hosts", request.URL.Host)
	}
	if route.authorization != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", route.authorization)
	}
	response, err := route.transport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
