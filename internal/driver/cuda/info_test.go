package cuda

import (
	"strings"
	"testing"
)

// reordered is what the driver lists for CUDA_VISIBLE_DEVICES=2,1 followed by two MIG instances.
var reordered = []Info{
	{Index: 0, Name: "third card", UUID: "GPU-ab120000-0000-0000-0000-000000000002"},
	{Index: 1, Name: "second card", UUID: "GPU-ab340000-0000-0000-0000-000000000001"},
	{Index: 2, Name: "slice", UUID: "MIG-11110000-0000-0000-0000-00000000000a", PCIBusID: "0000:17:00.0"},
	{Index: 3, Name: "slice", UUID: "MIG-22220000-0000-0000-0000-00000000000b", PCIBusID: "0000:17:00.0"},
}

func TestResolveTakesIndexOrUUID(t *testing.T) {
	for name, want := range map[string]int{
		"0": 0, " 1": 1, reordered[1].UUID: 1, "GPU-ab1": 0, "gpu-AB3": 1, "MIG-2": 3,
		"11110000-0000-0000-0000-00000000000a": 2,
	} {
		if got, err := resolve(reordered, name); err != nil || got != reordered[want] {
			t.Errorf("resolve(%q) = %+v, %v; want device %d", name, got, err, want)
		}
	}
}

func TestResolveListsTheChoices(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "2,1")
	for name, want := range map[string]string{
		"4": `CUDA_VISIBLE_DEVICES="2,1"`, "-1": "no GPU", "": "no GPU", "GPU-": "no GPU",
		"GPU-ff": "no GPU", "MIG-ab12": "no GPU", "GPU-ab": "give more of the UUID",
	} {
		_, err := resolve(reordered, name)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), reordered[1].UUID) {
			t.Errorf("resolve(%q): %v; want %q and the choices", name, err, want)
		}
	}
}

func TestUUIDMarksMIGInstances(t *testing.T) {
	card := [16]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 255}
	const digits = "-00010203-0405-0607-0809-0a0b0c0d0eff"
	if got := formatUUID(card, card); got != "GPU"+digits {
		t.Errorf("a card is %s", got)
	}
	if got := formatUUID(card, [16]byte{1}); got != "MIG"+digits {
		t.Errorf("an instance is %s", got)
	}
}
