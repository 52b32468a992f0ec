package affinity

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestListsRoundTrip(t *testing.T) {
	cpus, err := Parse("0-3,8,10-11\n")
	if err != nil || !slices.Equal(cpus, []int{0, 1, 2, 3, 8, 10, 11}) || Format(cpus) != "0-3,8,10-11" {
		t.Errorf("got %v, written as %q, and %v", cpus, Format(cpus), err)
	}
	for _, bad := range []string{"", "-1", "3-1", "1,", "a", "0-99999999999"} {
		if cpus, err := Parse(bad); err == nil {
			t.Errorf("%q was read as %v", bad, cpus)
		}
	}
}

func TestSetMovesEveryThread(t *testing.T) {
	before := Allowed()
	defer func() { _ = Set(before) }()
	last := before[len(before)-1:]
	if err := Set(last); err != nil {
		t.Fatal(err)
	}
	threads, _ := filepath.Glob("/proc/self/task/*/status")
	if len(threads) < 2 {
		t.Fatalf("found %d threads", len(threads))
	}
	for _, thread := range threads {
		if status, _ := os.ReadFile(thread); !strings.Contains(string(status), "Cpus_allowed_list:\t"+Format(last)+"\n") {
			t.Errorf("%s is not on CPU %v alone", thread, last)
		}
	}
	if err := Set([]int{limit}); err == nil || !slices.Equal(Allowed(), last) {
		t.Errorf("a CPU that does not exist gave %v and the mask %v", err, Allowed())
	}
}

func TestNearNarrowsOnlyWhereTheAllowedCPUsPermit(t *testing.T) {
	sys := fstest.MapFS{
		"bus/pci/devices/0000:cb:00.0/local_cpulist":   {Data: []byte("8-15\n")},
		"class/infiniband/mlx5_1/device/local_cpulist": {Data: []byte("12-15\n")},
		"class/net/eth0/device/local_cpulist":          {Data: []byte("0-7\n")},
	}
	for _, c := range []struct{ name, allowed, gpu, network, want string }{
		{"GPU", "0-15", "0000:CB:00.0", "", "8-15"},
		{"GPU with a long domain", "0-15", "00000000:CB:00.0", "", "8-15"},
		{"GPU and adapter", "0-15", "0000:cb:00.0", "mlx5_1:1", "12-15"},
		{"adapter on the other socket", "0-15", "0000:cb:00.0", "eth0", "8-15"},
		{"launcher chose the other socket", "2-3", "0000:cb:00.0", "", "2-3"},
		{"unknown GPU", "0-15", "0000:01:00.0", "eth0", "0-7"},
		{"nothing known", "0-15", "", "lo", "0-15"},
	} {
		allowed, _ := Parse(c.allowed)
		if got := Format(Near(sys, allowed, c.gpu, []string{c.network})); got != c.want {
			t.Errorf("%s: CPUs %s, want %s", c.name, got, c.want)
		}
	}
}
