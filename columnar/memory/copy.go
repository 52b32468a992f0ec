package memory

import (
	"fmt"
	"runtime"
)

// Copy copies src to dst, which are of any kinds and the same length, and must
// not overlap. It follows the work queued on their devices' main streams and is
// complete on return.
func Copy(dst, src Buffer) error {
	if dst.length != src.length {
		return fmt.Errorf("cannot copy %d bytes into a buffer of %d", src.length, dst.length)
	}
	if dst.length == 0 {
		return nil
	}
	var copier *Device
	if dst.OnDevice() {
		copier = dst.device
	} else if src.OnDevice() {
		copier = src.device
	}
	for _, d := range [...]*Device{dst.device, src.device} {
		if d != nil && d != copier {
			if err := d.stream().Sync(); err != nil {
				return err
			}
		}
	}
	if copier == nil {
		copy(dst.Bytes(), src.Bytes())
		return nil
	}
	err := copier.stream().Copy(dst.address, src.address, dst.length)
	if err == nil {
		err = copier.stream().Sync()
	}
	runtime.KeepAlive(dst.host)
	runtime.KeepAlive(src.host)
	return err
}

// Fill sets every byte of b to v. It follows the work queued on the main stream
// of b's device and is complete on return.
func Fill(b Buffer, v byte) error {
	if b.length == 0 {
		return nil
	}
	if b.OnDevice() {
		if err := b.device.stream().Fill(b.address, v, b.length); err != nil {
			return err
		}
	}
	if b.device != nil {
		if err := b.device.stream().Sync(); err != nil {
			return err
		}
	}
	fillHost(b.Bytes(), v)
	return nil
}

// fillHost copies from a prefix that doubles until it is the size of a small cache.
func fillHost(b []byte, v byte) {
	if v == 0 || len(b) == 0 {
		clear(b)
		return
	}
	b[0] = v
	for done := 1; done < len(b); {
		done += copy(b[done:], b[:min(done, 16<<10)])
	}
}
