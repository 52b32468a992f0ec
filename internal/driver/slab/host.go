package slab

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// HugePageBytes is the size that slabs are best made a multiple of.
const HugePageBytes = 2 << 20

// allocateHost maps a memory file, which peers can map too. It has no name to
// leave behind and is not limited by the size of /dev/shm. All its pages exist
// on return, so a shortage is an error here and never a SIGBUS later.
func (s *Slab) allocateHost() error {
	file, err := newFile(s.size)
	if err != nil {
		// A sandbox or a limit on file size forbids it. Transports copy through
		// buffers of their own what they cannot share.
		file = -1
	}
	address, err := mapAligned(file, s.size)
	s.address, s.file = address, file
	s.release = func() error { return errors.Join(unmap(address, s.size), closeFile(file)) }
	if err != nil {
		_ = closeFile(file)
	} else if err = populate(file, hostBytes(address, s.size)); err != nil {
		_ = s.release()
	}
	if errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.ENOSPC) {
		return ErrNoMemory
	}
	if err != nil {
		return fmt.Errorf("mapping host memory: %w", err)
	}
	return nil
}

func newFile(size int64) (int, error) {
	file, err := unix.MemfdCreate("shufflebench", unix.MFD_CLOEXEC)
	if err != nil {
		return -1, err
	}
	if err := unix.Ftruncate(file, size); err != nil {
		return -1, errors.Join(err, unix.Close(file))
	}
	return file, nil
}

func closeFile(file int) error {
	if file < 0 {
		return nil
	}
	return unix.Close(file)
}

// mapAligned maps a file, or private memory for file -1. A large mapping starts
// on a huge page boundary, without which the kernel uses small pages.
func mapAligned(file int, size int64) (uintptr, error) {
	const readWrite, private = unix.PROT_READ | unix.PROT_WRITE, unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	flags := unix.MAP_SHARED
	if file < 0 {
		flags = private
	}
	if size < HugePageBytes {
		start, err := unix.MmapPtr(file, 0, nil, uintptr(size), readWrite, flags)
		return uintptr(start), err
	}
	page := uintptr(os.Getpagesize())
	length := (uintptr(size) + page - 1) &^ (page - 1)
	room, err := unix.MmapPtr(-1, 0, nil, length+HugePageBytes, unix.PROT_NONE, private|unix.MAP_NORESERVE)
	if err != nil {
		return 0, err
	}
	before := -uintptr(room) % HugePageBytes
	start := unsafe.Add(room, before)
	if _, err := unix.MmapPtr(file, 0, start, length, readWrite, flags|unix.MAP_FIXED); err != nil {
		return 0, errors.Join(err, unix.MunmapPtr(room, length+HugePageBytes))
	}
	// Failing to trim the spare room costs only address space.
	if before > 0 {
		_ = unix.MunmapPtr(room, before)
	}
	_ = unix.MunmapPtr(unsafe.Add(start, length), HugePageBytes-before)
	_ = unix.Madvise(hostBytes(uintptr(start), size), unix.MADV_HUGEPAGE)
	return uintptr(start), nil
}

func unmap(address uintptr, size int64) error {
	return unix.MunmapPtr(native.Pointer(address), uintptr(size))
}

// populate makes every page exist, as huge pages where the kernel can.
func populate(file int, memory []byte) error {
	if file >= 0 {
		collapse(file, memory)
		// A huge page at a time, since a signal undoes the whole of a call.
		for offset := 0; offset < len(memory); offset += HugePageBytes {
			if err := reserve(file, offset, min(HugePageBytes, len(memory)-offset)); err != nil {
				return err
			}
		}
	}
	// Kernels before 5.14 lack this advice, and map each page at first use.
	if err := unix.Madvise(memory, unix.MADV_POPULATE_WRITE); errors.Is(err, unix.ENOMEM) {
		return err
	}
	return nil
}

// collapse asks for huge pages outright (Linux 6.1), because most systems give
// a memory file none on their own. The kernel wants one small page to exist in
// each, and fills in the rest.
func collapse(file int, memory []byte) {
	for offset := 0; offset+HugePageBytes <= len(memory); offset += HugePageBytes {
		if reserve(file, offset, 1) != nil {
			return
		}
		memory[offset] = 0
		err := unix.Madvise(memory[offset:offset+HugePageBytes], unix.MADV_COLLAPSE)
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			return
		}
	}
}

func reserve(file, offset, n int) error {
	for {
		if err := unix.Fallocate(file, 0, int64(offset), int64(n)); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
