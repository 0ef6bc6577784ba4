package admin

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// ErrSeveralPrincipals is wrapped by the error for a list where one principal belongs.
var ErrSeveralPrincipals = errors.New("looks like several principals; write User:NAME if the comma is part of the name")

// ParsePrincipals takes a name with no type for a User. It refuses what nobody is
// called, since an ACL for such a principal would look like a denial, and be none.
func ParsePrincipals(texts ...string) (principals []string, err error) {
	for _, text := range texts {
		kind, name, typed := strings.Cut(text, ":")
		switch {
		case strings.TrimSpace(text) == "":
			return nil, errors.New("the name of a principal is empty")
		case !typed && text != "*" && strings.Contains(text, "*"):
			return nil, fmt.Errorf("%.200q: a principal cannot be a pattern, except * for everyone; write User:NAME if the * is part of the name", text)
		case !typed && strings.Contains(text, ",") && !strings.Contains(text, "="):
			return nil, fmt.Errorf("%.200q %w", text, ErrSeveralPrincipals)
		case !typed:
			text = "User:" + text
		case kind == "" || name == "" || kind != "User" && (strings.EqualFold(kind, "User") || strings.Contains(kind, "=")):
			return nil, fmt.Errorf("%.200q is not a principal; write NAME, or User:NAME if the name has a colon", text)
		}
		principals = append(principals, text)
	}
	return principals, nil
}

// CheckHosts refuses a host's name: a broker compares addresses, so a denial would never hold.
func CheckHosts(hosts ...string) error {
	for _, host := range hosts {
		_, addressErr := netip.ParseAddr(host)
		if _, rangeErr := netip.ParsePrefix(host); host != "*" && addressErr != nil && rangeErr != nil {
			return fmt.Errorf("the host %.200q is not an IP address, a range such as 10.0.0.0/8, or *", host)
		}
	}
	return nil
}
