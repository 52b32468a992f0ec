package nvml

import (
	"strings"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// A Device is a GPU, or a MIG instance of one.
type Device struct {
	// An instance has processes of its own, and shares the rest with its card.
	// For a whole GPU the two handles are equal.
	handle, card uintptr
}

// Open finds a GPU by its UUID, as nvidia-smi -L prints it. NVML numbers GPUs
// in its own way, and ignores CUDA_VISIBLE_DEVICES. There is nothing to close.
func Open(uuid string) (*Device, error) {
	if err := load(); err != nil {
		return nil, err
	}
	d := &Device{}
	code := call(getHandleByUUID, uintptr(unsafe.Pointer(native.CString(uuid))), uintptr(unsafe.Pointer(&d.handle)))
	if code != success {
		return nil, failure(getHandleByUUID, code)
	}
	d.card = d.handle
	if strings.HasPrefix(uuid, "MIG-") {
		if code := call(getCardOfInstance, d.handle, uintptr(unsafe.Pointer(&d.card))); code != success {
			return nil, failure(getCardOfInstance, code)
		}
	}
	return d, nil
}

// The interconnects.
const (
	NVLink = "NVLink"
	PCIe   = "PCIe"
)

// Interconnect says how two different GPUs of one host are wired: NVLink, directly
// or through an NVSwitch, or else PCIe. It is empty when NVML does not tell, and for
// MIG instances, which cannot use their card's links.
func (d *Device) Interconnect(peer *Device) string {
	const (
		indexNVLink    = 2 // of nvmlGpuP2PCapsIndex_t
		statusOK       = 0 // of nvmlGpuP2PStatus_t, whose other values say "not supported"
		statusDisabled = 4
		statusUnknown  = 6
	)
	if d.handle != d.card || peer.handle != peer.card {
		return ""
	}
	var status int32
	code := call(getP2PStatus, d.card, peer.card, indexNVLink, uintptr(unsafe.Pointer(&status)))
	switch {
	case code != success || status == statusDisabled || status >= statusUnknown:
		return ""
	case status != statusOK:
		return PCIe
	case d.linksAreDown() || peer.linksAreDown(): // the status is a capability, which outlives its links
		return ""
	}
	return NVLink
}

// linksAreDown reports whether NVML knows of NVLinks on the card, and none is active.
func (d *Device) linksAreDown() (down bool) {
	const maxLinks = 18 // NVML_NVLINK_MAX_LINKS
	for link := range uintptr(maxLinks) {
		var active int32
		if call(getNVLinkState, d.card, link, uintptr(unsafe.Pointer(&active))) == success {
			if active != 0 {
				return false
			}
			down = true
		}
	}
	return down
}
