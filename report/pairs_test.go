package report_test

import (
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// changed applies change to every link of a run.
func changed(run report.Run, change func(*report.Link)) report.Run {
	for i := range run.Links {
		change(&run.Links[i])
	}
	return run
}

func TestMergeMarksASlowLinkAndNotALightOne(t *testing.T) {
	oneToZero := func(l report.Link) bool { return l.From == 1 && l.To == 0 }
	light := changed(fixture.MergeAcross(report.PeerGPU, 4), func(l *report.Link) {
		if oneToZero(*l) {
			l.Bytes /= 100
		}
	})
	overPCIe := changed(slowed(fixture.MergeAcross(report.PeerGPU, 4), oneToZero), func(l *report.Link) {
		if l.Interconnect = "NVLink"; oneToZero(*l) {
			l.Interconnect = "PCIe"
		}
	})
	for name, c := range map[string]struct {
		run   report.Run
		marks int
	}{
		"even":                 {fixture.MergeAcross(report.PeerGPU, 4), 0},
		"one slow":             {slowed(fixture.MergeAcross(report.PeerGPU, 4), oneToZero), 1},
		"one slow of two":      {slowed(fixture.MergeAcross(report.Network, 2), oneToZero), 1},
		"one light":            {light, 0},
		"another interconnect": {overPCIe, 0},
		"moved by busy CPUs":   {slowed(fixture.MergeAcross(report.HostMemory, 4), oneToZero), 0},
	} {
		text := words(t, c.run)
		if strings.Count(text, "! ") != c.marks || strings.Contains(text, "1 to 0 (33%)") != (c.marks > 0) {
			t.Errorf("%s: want %d marks in:\n%s", name, c.marks, text)
		}
		expect(t, text, "Bandwidth per pair")
	}
}

func TestPeerGPUIsSaidOutrightOnlyOfAProvedPath(t *testing.T) {
	for want, change := range map[string]func(*report.Link){
		"peer GPU":                     func(*report.Link) {},
		"peer GPU over NVLink":         func(l *report.Link) { l.Interconnect = "NVLink" },
		"peer GPU over PCIe, inferred": func(l *report.Link) { l.Transport, l.Inferred, l.Interconnect = "ucx", true, "PCIe" },
		"peer GPU, inferred":           func(l *report.Link) { l.Transport = "nccl" }, // as in an early file
	} {
		run := changed(fixture.MergeAcross(report.PeerGPU, 2), change)
		text := words(t, run)
		expect(t, text, "in all ("+want+", 128 MiB", "across "+want+":")
		if strings.Contains(text, "may have gone through host memory") != strings.HasSuffix(want, "inferred") {
			t.Errorf("%s: the note on inferred paths is wrong in:\n%s", want, text)
		}
		if run.Media() != "peer GPU" {
			t.Errorf("%s: the medium that runs are matched by became %q", want, run.Media())
		}
	}
}
