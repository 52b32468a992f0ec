package rdma

import (
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"
)

func TestPortsAreReadThroughTheLinksOfSysfs(t *testing.T) {
	link := func(to string) *fstest.MapFile { return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(to)} }
	ports := Ports(fstest.MapFS{
		"class/infiniband/mlx5_0": link("../../devices/a"),
		"class/infiniband/mlx5_1": link("../../devices/b"),
		"devices/a/ports/1/state": {Data: []byte("4: ACTIVE\n")},
		"devices/a/ports/1/rate":  {Data: []byte("200 Gb/sec (4X HDR)\n")},
		"devices/b/ports/2/state": {Data: []byte("1: DOWN\n")},
	})
	want := []Port{{Name: "mlx5_0:1", State: "ACTIVE", Rate: "200 Gb/sec (4X HDR)"}, {Name: "mlx5_1:2", State: "DOWN"}}
	if !slices.Equal(ports, want) {
		t.Fatalf("got %v, want %v", ports, want)
	}
	if !ports[0].Active() || ports[1].Active() {
		t.Error("only the first port is active")
	}
	if ports := Ports(fstest.MapFS{}); ports != nil {
		t.Errorf("a host with no adapter has the ports %v", ports)
	}
}
