package cases

import (
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func TestWhatOnlyNVMLKnowsSplitsNoCase(t *testing.T) {
	launch := func(driver, interconnect string, gpus ...report.GPU) report.Run {
		return report.Run{
			Benchmark: report.Merge, Type: "gpu", Workers: 2, Verified: true, WallNS: []int64{1}, GPUs: gpus,
			Versions: map[string]string{"driver": driver}, Links: []report.Link{{To: 1, Interconnect: interconnect}},
		}
	}
	without := launch("", "")
	good := launch("550.1", "NVLink", report.GPU{SMMHz: 2000, OtherPrograms: new(0)})
	bad := launch("550.2", "PCIe", report.GPU{SMMHz: 1000, OtherPrograms: new(1)})
	if all, _ := Group([]report.Run{without, good}); len(Variants(all)) != 1 {
		t.Errorf("%d cases", len(Variants(all)))
	}
	differences := func(a, b report.Run) []string {
		return Differences(&Case{Setup: Setup(&a), Launches: []report.Run{a}},
			&Case{Setup: Setup(&b), Launches: []report.Run{b}})
	}
	if got := differences(without, bad); got != nil {
		t.Errorf("a launch without NVML differs by %q", got)
	}
	want := []string{
		"GPU clock was 2,000 MHz, is 1,000 MHz", "driver was 550.1, is 550.2",
		"interconnect was NVLink, is PCIe", "other programs on the GPU was 0, is 1",
	}
	if got := differences(good, bad); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
