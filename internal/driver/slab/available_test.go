package slab

import (
	"testing"
	"testing/fstest"
)

func TestHostMemoryIsCappedByControlGroups(t *testing.T) {
	const (
		meminfo  = "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable:    1000 kB\n"
		mountV2  = "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
		mountCPU = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
	)
	for _, c := range []struct {
		name, mounts, membership string
		files                    map[string]string
		want                     int64
	}{
		{"none", "", "", nil, 1024000},
		{
			"no limit", mountV2, "0::/job\n", map[string]string{"job/memory.max": "max\n", "job/memory.current": "5\n"},
			1024000,
		},
		{"limit above what is free", mountV2, "0::/job\n", map[string]string{"job/memory.max": "9999999\n"}, 1024000},
		{"cached files are room", mountV2, "0::/job\n", map[string]string{
			"job/memory.max": "5000\n", "job/memory.current": "4000\n",
			"job/memory.stat": "anon 500\nfile 3500\nshmem 500\ninactive_file 2000\nactive_file 1000\n",
		}, 4000},
		{"a parent is tighter", mountV2, "0::/job/step\n", map[string]string{
			"job/step/memory.max": "5000\n", "job/memory.max": "6000\n", "job/memory.current": "5500\n",
		}, 500},
		{"over the limit", mountV2, "0::/\n", map[string]string{"memory.max": "10\n", "memory.current": "20\n"}, 0},
		{"version 1", mountCPU + "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
			"5:cpu:/\n4:memory:/job\n0::/\n", map[string]string{
				"memory/memory.limit_in_bytes":     "9223372036854771712\n",
				"memory/job/memory.limit_in_bytes": "5000\n", "memory/job/memory.usage_in_bytes": "3000\n",
				"memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 700\n",
			}, 2700},
		{"container that mounts its own part",
			"40 36 0:36 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n",
			"4:memory:/docker/abc\n", map[string]string{
				"memory/memory.limit_in_bytes": "5000\n", "memory/memory.usage_in_bytes": "1000\n",
			}, 4000},
	} {
		root := fstest.MapFS{
			"proc/meminfo":        {Data: []byte(meminfo)},
			"proc/self/mountinfo": {Data: []byte(c.mounts)},
			"proc/self/cgroup":    {Data: []byte(c.membership)},
		}
		for name, text := range c.files {
			root["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, err := hostAvailable(root); err != nil || got != c.want {
			t.Errorf("%s: %d bytes, %v; want %d", c.name, got, err, c.want)
		}
	}
	if _, err := hostAvailable(fstest.MapFS{}); err == nil {
		t.Error("no error without /proc")
	}
}

func TestTheHostsTotalIsItsLowestLimitWhateverIsInUse(t *testing.T) {
	for limit, want := range map[string]int64{"max": 9000 << 10, "5000": 5000} {
		got, err := hostTotal(fstest.MapFS{
			"proc/meminfo":                     {Data: []byte("MemTotal: 9000 kB\nMemAvailable: 1 kB\n")},
			"proc/self/mountinfo":              {Data: []byte("30 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")},
			"proc/self/cgroup":                 {Data: []byte("0::/job\n")},
			"sys/fs/cgroup/job/memory.max":     {Data: []byte(limit)},
			"sys/fs/cgroup/job/memory.current": {Data: []byte("4900")},
		})
		if err != nil || got != want {
			t.Errorf("under the limit %s: %d bytes, %v; want %d", limit, got, err, want)
		}
	}
}
