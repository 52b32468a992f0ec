//go:build simgpu

package simgpu

import (
	"fmt"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

// Every machine meets every kind of join and every shape of keys. The shapes move
// on from one machine to the next, so the three try different pairs of them.
func TestEveryJoinAndKeyShapeVerifiesOnEightDevices(t *testing.T) {
	const gpus, rows = 8, 3200 // for each worker
	kinds := []string{"inner", "left", "right", "outer", "semi", "anti"}
	shapes := []string{"dense", "sparse", "string", "zipf:1.1", "duplicates:10", "dense --null-fraction 0.2"}
	for shift, machine := range []struct {
		name, flags string
		island      int
	}{{"all peers", "", gpus}, {"two islands", "--island-size 4", 4}, {"no peer access", "--no-peer", 1}} {
		for i, kind := range kinds {
			shape := shapes[(i+shift)%len(shapes)]
			t.Run(fmt.Sprint(machine.name, "/", kind, "/", shape), func(t *testing.T) {
				job := fmt.Sprintf("merge-bench -c %d --how %s --keys %s", rows, kind, shape)
				job += " --warmup-iter 1 --iter 1 --json -"
				run := command(t, fmt.Sprint("--gpus ", gpus, " ", machine.flags), job).result()
				devices := map[string]bool{}
				for _, rank := range run.Ranks {
					devices[rank.UUID] = true
				}
				if len(devices) != gpus || len(run.Links) != gpus*(gpus-1) || run.Rows == 0 {
					t.Errorf("%d rows from %d devices, over %d links", run.Rows, len(devices), len(run.Links))
				}
				for _, link := range run.Links {
					want := report.PinnedHost
					if link.From/machine.island == link.To/machine.island {
						want = report.PeerGPU
					}
					if link.Medium != want || link.Bytes == 0 {
						t.Errorf("%+v, want bytes across %q", link, want)
					}
				}
			})
		}
	}
}
