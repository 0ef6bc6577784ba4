package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/setting"
)

// browserHeaders keep a page from running anything but its own scripts, from
// turning text into markup, and from being framed or loaded by another site.
var browserHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// privateSuffixes end the names that containers get, and that no public DNS serves.
var privateSuffixes = []string{".internal", ".local", ".svc"}

// hostPolicy says which names a request may call this server by. A site that
// points its own name at this address becomes the console's origin in the
// browser's eyes; only the Host header gives it away.
type hostPolicy struct {
	// names may be exact, *.SUFFIX, or *.
	names []string
	// networked says that the port is reached from other machines or containers.
	networked bool
}

func newHostPolicy(address string, bound net.Addr, settings *config.Settings) hostPolicy {
	asked, _, _ := net.SplitHostPort(address)
	own, _ := os.Hostname() // without one, it is just not among the names
	names := append([]string{"localhost", "*.localhost", asked, own}, setting.KlammHTTPHosts.Get(settings)...)
	for _, l := range settings.Node().Listeners {
		names = append(names, l.Host, l.AdvertisedHost)
	}
	for i, name := range names {
		names[i] = strings.ToLower(name)
	}
	return hostPolicy{names, !bound.(*net.TCPAddr).IP.IsLoopback()}
}

func (p hostPolicy) allows(header string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: header}).Hostname()), ".")
	// No browser leaves the header out, and an address cannot be pointed elsewhere.
	if _, err := netip.ParseAddr(host); err == nil || header == "" {
		return true
	}
	endsWith := func(suffix string) bool { return strings.HasSuffix(host, suffix) }
	if p.networked && (!strings.Contains(host, ".") || slices.ContainsFunc(privateSuffixes, endsWith)) {
		return true
	}
	return slices.ContainsFunc(p.names, func(name string) bool {
		return name == host || name == "*" || strings.HasPrefix(name, "*.") && endsWith(name[1:])
	})
}

// checkBrowser refuses a request that another site has had a browser make.
func (s *Server) checkBrowser(r *http.Request) error {
	if !s.hosts.allows(r.Host) {
		return errorf(http.StatusForbidden, "this server is not known as %.100q; if it should be, add the name to klamm.http.hosts", r.Host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	// Following a link to the console shows the other site nothing, and changes nothing.
	followsLink := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	foreign := site != "" && site != "same-origin" && site != "none" && !followsLink
	// The browser's own word outranks the comparison, which a proxy that rewrites Host would fail.
	if origin := r.Header.Get("Origin"); origin != "" && site != "same-origin" {
		parsed, err := url.Parse(origin)
		foreign = foreign || err != nil || !strings.EqualFold(parsed.Host, r.Host) || parsed.Host == ""
	}
	if foreign {
		return errorf(http.StatusForbidden, "requests from other sites are refused")
	}
	return nil
}
