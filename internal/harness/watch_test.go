package harness

import (
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/driver/nvml"
)

func TestOnlyThrottlingThatCostsIsWarnedOf(t *testing.T) {
	const ms = time.Millisecond
	reading := func(mhz int, counter time.Duration, now ...nvml.Cause) nvml.Reading {
		counters := map[nvml.Cause]time.Duration{nvml.PowerLimit: time.Hour + counter}
		return nvml.Reading{SMMHz: mhz, MaxSMMHz: 2000, Throttling: now, Throttled: counters}
	}
	for name, c := range map[string]struct {
		before, after nvml.Reading
		throttled     time.Duration
		cause         string // in the warning
	}{
		"only before the loop":  {reading(2000, 0), reading(2000, 0), 0, ""},
		"a touch of the limit":  {reading(2000, 0), reading(1980, ms, nvml.PowerLimit), ms, ""},
		"clocks locked low":     {reading(1000, 0), reading(1000, ms), ms, ""},
		"between the readings":  {reading(2000, 0), reading(2000, 300*ms), 300 * ms, "power limit"},
		"a step of the counter": {reading(2000, 0), reading(2000, time.Minute), time.Second, "power limit"},
		"with no counter":       {reading(2000, 0), reading(900, 0, nvml.Hardware), 0, "hardware slowdown"},
		"a failed reading":      {nvml.Reading{}, reading(2000, 0), 0, ""},
	} {
		gpu := summarize(c.before, c.after, time.Second, 1, 0)
		warning := strings.Join(gpuWarnings(gpu, c.before, c.after), "\n")
		right := (warning == "") == (c.cause == "") && strings.Contains(warning, c.cause)
		if gpu.ThrottledNS != int64(c.throttled) || !right {
			t.Errorf("%s: %+v, with the warning %q", name, gpu, warning)
		}
	}
}

func TestOtherProgramsAreCounted(t *testing.T) {
	const workers, unknown = 2, -1
	for _, c := range []struct{ before, after, rivals, want int }{
		{2, 2, 0, 0}, {3, 2, 0, 1}, {2, 5, 0, 3},
		{4, 2, 2, 0}, {2, 2, 2, 0}, {5, 3, 2, 1}, // in a gate
		{0, 0, 0, unknown}, {1, 1, 0, unknown}, // in a container, or under MPS
	} {
		before, after := nvml.Reading{Processes: c.before}, nvml.Reading{Processes: c.after}
		gpu := summarize(before, after, time.Second, workers, c.rivals)
		got := unknown
		if gpu.OtherPrograms != nil {
			got = *gpu.OtherPrograms
		}
		if warnings := gpuWarnings(gpu); got != c.want || len(warnings) != min(max(c.want, 0), 1) {
			t.Errorf("%+v: counted %d, and warned %q", c, got, warnings)
		}
	}
}
