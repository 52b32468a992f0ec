package suite

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/report"
)

// limits reads a table's floor and its absolute limits.
func (t table) limits() (l report.Limits, err error) {
	if t.Floor != nil {
		if l.Floor, err = ParseFloor(fmt.Sprint(t.Floor)); err != nil {
			return l, fmt.Errorf("floor is %v; %w", t.Floor, err)
		}
	}
	if t.MaxTime != nil {
		longest, err := time.ParseDuration(strings.ReplaceAll(fmt.Sprint(t.MaxTime), " ", ""))
		if err != nil || longest <= 0 {
			return l, fmt.Errorf(`max-time is %v; want a positive time with its unit, such as "7ms" or "1.5us"`,
				t.MaxTime)
		}
		l.MaxNS = int64(longest)
	}
	if t.MinBandwidth != nil {
		if l.MinBandwidth, err = parseRate(fmt.Sprint(t.MinBandwidth)); err != nil {
			return l, fmt.Errorf("min-bandwidth is %v; %w", t.MinBandwidth, err)
		}
	}
	return l, nil
}

// parseRate reads bytes per second. It refuses a bare number and a unit such as
// Gb/s, where a wrong guess would make the limit far too lax or too strict.
func parseRate(text string) (int64, error) {
	size := strings.TrimSuffix(strings.TrimSpace(text), "/s")
	rate, err := cli.ParseSize(size)
	if err != nil || rate == 0 || !strings.HasSuffix(size, "B") {
		return 0, errors.New(`want bytes per second with a capital B, such as "20GiB/s"; divide bits by 8`)
	}
	return rate, nil
}

// ParseFloor reads 5% or 0.05. It refuses a bare 5, which could mean 5% or 500%.
func ParseFloor(text string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	floor, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	limit := 1.0
	if percent {
		floor, limit = floor/100, 100
	}
	if err != nil || !(floor > 0 && floor < limit) {
		return 0, errors.New("want a positive percentage such as 5%, or a fraction below 1 such as 0.05")
	}
	return floor, nil
}
