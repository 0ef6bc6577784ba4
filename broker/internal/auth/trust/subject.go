package trust

import (
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// keywords are the attributes that RFC 2253 names. Others go by number.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
}

// attributeSET has the suffix by which encoding/asn1 knows a set.
type attributeSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// distinguishedName writes a subject as Java does, since ACLs that were written
// for Kafka name it so. pkix.Name reorders attributes, and knows other keywords.
func distinguishedName(rawSubject []byte) (string, error) {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(rawSubject, &sets); err != nil {
		return "", fmt.Errorf("reading a certificate's subject: %w", err)
	}
	var names []string
	for _, set := range slices.Backward(sets) {
		var parts []string
		for _, attribute := range set {
			keyword, known := keywords[attribute.Type.String()]
			if !known {
				keyword = attribute.Type.String()
			}
			var text string
			if _, err := asn1.Unmarshal(attribute.Value.FullBytes, &text); known && err == nil {
				parts = append(parts, keyword+"="+escapeAttribute(text))
			} else {
				parts = append(parts, fmt.Sprintf("%s=#%x", keyword, attribute.Value.FullBytes))
			}
		}
		names = append(names, strings.Join(parts, "+"))
	}
	return strings.Join(names, ","), nil
}

func escapeAttribute(text string) string {
	start, end := len(text)-len(strings.TrimLeft(text, " \r")), len(strings.TrimRight(text, " \r"))
	var out strings.Builder
	for i, char := range text {
		if char == 0 {
			out.WriteString(`\00`)
			continue
		}
		if i < start || i >= end || strings.ContainsRune(`,=+<>#;"\`, char) {
			out.WriteByte('\\')
		}
		out.WriteRune(char)
	}
	return out.String()
}
