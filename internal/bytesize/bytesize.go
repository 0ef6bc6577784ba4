// Package bytesize puts numbers of bytes into words.
package bytesize

import "fmt"

// Format gives three digits and a decimal unit, as in 1.25 GB.
func Format[N int64 | float64](count N) string {
	bytes, units := float64(count), []string{"B", "kB", "MB", "GB", "TB", "PB"}
	for ; bytes >= 999.5 && len(units) > 1; units = units[1:] {
		bytes /= 1000
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
