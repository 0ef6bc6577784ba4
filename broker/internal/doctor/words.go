package doctor

import (
	"fmt"
	"math"
	"time"

	"github.com/klamm/klamm/internal/bytesize"
)

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func records(count int64) string { return plural(int(count), "record") }

func span(duration time.Duration) string {
	switch seconds := duration.Seconds(); {
	case seconds < 1:
		return fmt.Sprintf("%d ms", duration.Milliseconds())
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", duration.Minutes())
	case seconds < 48*3600:
		return fmt.Sprintf("%.0f h", duration.Hours())
	}
	return fmt.Sprintf("%.0f days", duration.Hours()/24)
}

func size(bytes float64) string { return bytesize.Format(bytes) }

func tenths(value float64) float64 { return math.Round(value*10) / 10 }
