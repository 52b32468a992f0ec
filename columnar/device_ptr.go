//go:build cu

package columnar

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"gorgonia.org/cu"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// FromDevicePtr makes a column of fixed-width values, none of them null, over
// GPU memory that the caller owns. Nothing is copied. It exists only under the
// build tag cu.
//
// The memory must come from d's primary context, and stay allocated while the
// column is in use. Work that other streams do on it must be finished.
func FromDevicePtr(d *memory.Device, field arrow.Field, values cu.DevicePtr, rows int64) (Column, error) {
	fail := func(err error) (Column, error) { return Column{}, fmt.Errorf("column %q: %w", field.Name, err) }
	width, err := Width(field.Type)
	switch {
	case err != nil:
		return fail(err)
	case width < 0 || field.Type.ID() == arrow.DICTIONARY || field.Type.ID() == arrow.NULL:
		return fail(fmt.Errorf("%s is not a fixed number of bytes a value: "+
			"build the Column from memory.WrapDevice buffers", field.Type))
	case rows < 0:
		return fail(fmt.Errorf("%d is not a number of rows", rows))
	case rows == 0:
		return Column{Field: field}, nil
	}
	device := (*cuda.Device)(d)
	if err := device.Enter(); err != nil {
		return fail(err)
	}
	defer device.Leave()
	size, base, err := values.AddressRange()
	if err != nil {
		return fail(fmt.Errorf("%v is not memory of this GPU's primary context: %w", values, err))
	}
	if room := size - int64(values-base); width > 0 && rows > room/int64(width) {
		return fail(fmt.Errorf("%d rows of %d bytes run past the %d bytes left in their allocation", rows, width, room))
	}
	column := Column{Field: field, Values: memory.WrapDevice(d, values.Uintptr(), rows*int64(width))}
	if err := column.validate(rows); err != nil {
		return fail(err)
	}
	return column, nil
}
