package generate

import (
	_ "embed"
	"errors"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

//go:embed ptx/generate.ptx
var ptx string

func fillOnDevice(on *memory.Device, r *datagen.Rule, rank uint64, tables []*columnar.Table) (err error) {
	device := (*cuda.Device)(on)
	keys, err := device.Kernel(ptx, "generate_keys")
	if err != nil {
		return err
	}
	payload, err := device.Kernel(ptx, "generate_payload")
	if err != nil {
		return err
	}

	// The rule stays out of the tables' pool, which may be pinned, or exactly full.
	words := r.Words()
	encoded := memory.Wrap(make([]byte, 8*len(words)))
	copy(memory.View[uint64](encoded), words)
	address, err := device.Allocate(encoded.Len())
	if err != nil {
		return err
	}
	stream := device.Stream()
	defer func() { err = errors.Join(err, stream.Sync(), device.Free(address)) }()
	if err := memory.Copy(memory.WrapDevice(on, address, encoded.Len()), encoded); err != nil {
		return err
	}

	const threads = 256
	for side, table := range tables {
		blocks := int(min(table.Rows/threads+1, 16*int64(device.Info().Multiprocessors)))
		key := table.Columns[0]
		err := stream.Launch(keys, blocks, threads, 0, uint64(address), uint64(side), rank,
			uint64(key.Validity.Address()), uint64(key.Offsets.Address()), uint64(key.Values.Address()))
		if err != nil {
			return err
		}
		for i, column := range table.Columns[1:] {
			err := stream.Launch(payload, blocks, threads, 0, uint64(address), uint64(side), rank,
				uint64(i), uint64(column.Values.Address()))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
