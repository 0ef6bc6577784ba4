package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klamm/klamm/internal/jvm"
	"github.com/klamm/klamm/internal/textfile"
)

const (
	defaultConfigPath = "/etc/krb5.conf"
	defaultClockSkew  = 5 * time.Minute
	// maxConfigFiles also ends a file that includes itself.
	maxConfigFiles = 256
)

// Config is what a login needs of krb5.conf. It is read here because the library
// follows no include, and fails on lines that distributions ship, such as
// dns_canonicalize_hostname = fallback.
type Config struct {
	// defaults is the section libdefaults, and domains is domain_realm.
	defaults, domains map[string]string
	// kdcs holds the addresses of each realm's key distribution centres.
	kdcs  map[string][]string
	files int
}

// ReadConfig reads a list of files, or else /etc/krb5.conf if there is one. As in
// Java, the properties java.security.krb5.realm and .kdc go before them.
func ReadConfig(paths string, system jvm.Properties) (*Config, error) {
	c := &Config{defaults: map[string]string{}, domains: map[string]string{}, kdcs: map[string][]string{}}
	if _, err := os.Stat(defaultConfigPath); paths == "" && !errors.Is(err, fs.ErrNotExist) {
		paths = defaultConfigPath
	}
	for _, path := range filepath.SplitList(paths) {
		if err := c.readFile(path); err != nil {
			return nil, fmt.Errorf("krb5.conf: %w", err)
		}
	}
	realm, _, realmErr := system.Get("java.security.krb5.realm")
	kdcs, _, kdcErr := system.Get("java.security.krb5.kdc")
	if (realm == "") != (kdcs == "") {
		return nil, cmp.Or(realmErr, kdcErr, errors.New("-Djava.security.krb5.realm and -Djava.security.krb5.kdc must be given together"))
	}
	if realm != "" {
		c.defaults["default_realm"], c.kdcs[realm] = realm, nil
		// Colons separate the hosts, and also a host from its port.
		for part := range strings.SplitSeq(kdcs, ":") {
			if _, err := strconv.Atoi(part); err == nil && c.kdcs[realm] != nil {
				c.kdcs[realm][len(c.kdcs[realm])-1] += ":" + part
			} else {
				c.kdcs[realm] = append(c.kdcs[realm], part)
			}
		}
	}
	if _, err := c.parseClockSkew(); err != nil {
		return nil, errors.New("krb5.conf: clockskew must be a number of seconds, or a time such as 5m")
	}
	return c, nil
}

func (c *Config) readFile(path string) error {
	if c.files++; c.files > maxConfigFiles {
		return fmt.Errorf("more than %d files are included; %s may include itself", maxConfigFiles, path)
	}
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	return c.parse(text, c.include)
}

// include reads a file, or those files of a directory that are neither hidden nor backups.
func (c *Config) include(path string, directory bool) error {
	if !directory {
		return c.readFile(path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name := entry.Name()
		plain := !strings.ContainsAny(name, ".~#")
		if err == nil && !entry.IsDir() && (plain || strings.HasSuffix(name, ".conf") && name[0] != '.') {
			err = c.readFile(filepath.Join(path, name))
		}
	}
	return err
}

// parse passes over what it does not need. The first value of a key holds.
func (c *Config) parse(text string, include func(path string, directory bool) error) error {
	var section, last string
	var blocks []string // the names of those that are open
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name, value, assigns := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch words := strings.Fields(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case !assigns && (words[0] == "include" || words[0] == "includedir"):
			if err := include(strings.TrimSpace(line[len(words[0]):]), words[0] == "includedir"); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ = strings.Cut(line[1:], "]")
			blocks = nil
		case line[0] == '{':
			blocks = append(blocks, last)
		case line[0] == '}':
			blocks = blocks[:max(len(blocks)-1, 0)]
		case strings.HasPrefix(value, "{"):
			blocks = append(blocks, name)
		case assigns:
			last = name
			c.set(section, blocks, name, value)
		}
	}
	return nil
}

func (c *Config) set(section string, blocks []string, name, value string) {
	value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t", " "), " #")
	switch value = strings.Trim(value, `" `); {
	case section == "libdefaults" && len(blocks) == 0:
		c.defaults[name] = cmp.Or(c.defaults[name], value)
	case section == "domain_realm" && len(blocks) == 0:
		name = strings.ToLower(name)
		c.domains[name] = cmp.Or(c.domains[name], value)
	case section == "realms" && len(blocks) == 1 && name == "kdc":
		c.kdcs[blocks[0]] = append(c.kdcs[blocks[0]], strings.Fields(value)...)
	}
}

// DefaultRealm is empty if none is set.
func (c *Config) DefaultRealm() string { return c.defaults["default_realm"] }

func (c *Config) parseClockSkew() (time.Duration, error) {
	text := cmp.Or(c.defaults["clockskew"], defaultClockSkew.String())
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

// asksDNS reports whether a realm with no kdc line is looked up in DNS.
func (c *Config) asksDNS() bool {
	return !slices.Contains([]string{"false", "no", "off", "n", "0"}, strings.ToLower(c.defaults["dns_lookup_kdc"]))
}

// kdcsOf returns addresses with ports.
func (c *Config) kdcsOf(realm string) (addresses []string) {
	for _, address := range c.kdcs[realm] {
		address = strings.TrimPrefix(strings.TrimPrefix(address, "tcp/"), "udp/")
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// realmOf returns the realm that domain_realm gives a host, or "".
func (c *Config) realmOf(host string) string {
	realm := c.domains[host]
	for more := true; realm == "" && more; {
		if _, host, more = strings.Cut(host, "."); more {
			realm = cmp.Or(c.domains["."+host], c.domains[host])
		}
	}
	return realm
}
