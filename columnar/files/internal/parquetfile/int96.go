package parquetfile

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// An INT96 timestamp is the nanoseconds of a day, and that day's Julian number. No
// 64-bit unit holds them all: nanoseconds reach only from 1677 to 2262, and Spark's
// tables often end a period in 9999.

// Int96Bytes is the width of a vector of them.
const Int96Bytes = 12

const julianDayOfEpoch = 2440588 // 1970-01-01

// ErrUnit says that a unit cannot hold a timestamp exactly.
var ErrUnit = errors.New(
	"it has timestamps in nanoseconds, and INT96 ones outside the years 1677 to 2262, and no unit holds both; " +
		"write them as TIMESTAMP_MICROS")

// FromInt96 converts timestamps to microseconds or nanoseconds.
func FromInt96(v vector.Vector, unit arrow.TimeUnit) (vector.Vector, error) {
	tick := int64(unit.Multiplier())
	perDay := secondsPerDay * 1_000_000_000 / tick
	earliest, latest := math.MinInt64/perDay, math.MaxInt64/perDay-1
	if unit == arrow.Microsecond {
		// Spark adds the epoch's day in 64 bits of microseconds. Its last values wrap
		// round to the first days, and wrap back here.
		earliest -= julianDayOfEpoch
	}
	return v.Map(8, func(to, from []byte) error {
		nanoseconds := int64(binary.LittleEndian.Uint64(from))
		days := int64(int32(binary.LittleEndian.Uint32(from[8:]))) - julianDayOfEpoch
		if days < earliest || days > latest || nanoseconds%tick != 0 {
			return ErrUnit
		}
		binary.LittleEndian.PutUint64(to, uint64(days*perDay+nanoseconds/tick))
		return nil
	})
}
