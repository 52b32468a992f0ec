package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/parquet"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// byteStreamSplit is BYTE_STREAM_SPLIT in parquet.thrift; Arrow v15 has no name for it.
const byteStreamSplit parquet.Encoding = 9

// A decoder turns the value sections of one column chunk's pages into vectors.
type decoder struct {
	width      int
	boolean    bool
	dictionary vector.Vector

	// Reused from page to page.
	values  vector.Vector
	indices []uint32
}

// decode returns count values, none of them null, valid until the next call.
func (d *decoder) decode(encoding parquet.Encoding, data []byte, count int) (vector.Vector, error) {
	d.values = vector.Vector{Width: d.width, Data: d.values.Data[:0], Offsets: append(d.values.Offsets[:0], 0)}
	variable := d.width == vector.Variable
	switch is := parquet.Encodings; {
	case count == 0:
	case encoding == is.Plain && d.boolean:
		for i := range count {
			d.values.Data = append(d.values.Data, data[i/8]>>(i%8)&1)
		}
	case encoding == is.Plain && variable:
		for range count {
			end := 4 + int(binary.LittleEndian.Uint32(data))
			d.values.Append(data[4:end])
			data = data[end:]
		}
	case encoding == is.Plain:
		return vector.Vector{Width: d.width, Data: data[:count*d.width]}, nil
	case encoding == is.PlainDict, encoding == is.RLEDict:
		if err := d.lookUp(data, count); err != nil {
			return vector.Vector{}, err
		}
	case encoding == is.RLE && d.boolean:
		d.indices = resize(d.indices, count)
		decodeRuns(d.indices, data[4:], 1)
		for _, bit := range d.indices {
			d.values.Data = append(d.values.Data, byte(bit))
		}
	case encoding == is.DeltaBinaryPacked && (d.width == 4 || d.width == 8):
		numbers, _ := decodeDeltas(data, count)
		for _, number := range numbers {
			end := len(d.values.Data) + d.width
			d.values.Data = binary.LittleEndian.AppendUint64(d.values.Data, number)[:end]
		}
	case encoding == is.DeltaLengthByteArray && variable:
		d.appendSuffixed(make([]uint64, count), data)
	case encoding == is.DeltaByteArray:
		d.appendSuffixed(decodeDeltas(data, count))
	case encoding == byteStreamSplit && !variable && len(data) == count*d.width:
		d.values.Data = resize(d.values.Data, len(data))
		for stream := range d.width {
			for i, b := range data[stream*count : (stream+1)*count] {
				d.values.Data[i*d.width+stream] = b
			}
		}
	default:
		return vector.Vector{}, fmt.Errorf("a page in encoding %d (%s) is damaged or not supported; write the file again with the default encodings", encoding, encoding)
	}
	if d.values.Len() != count {
		return vector.Vector{}, errors.New("damaged page: its values have the wrong length")
	}
	return d.values, nil
}

func (d *decoder) lookUp(data []byte, count int) error {
	d.indices = resize(d.indices, count)
	decodeRuns(d.indices, data[1:], int(data[0]))
	size := d.dictionary.Len()
	for _, index := range d.indices {
		if int(index) >= size {
			return errors.New("damaged page: it points outside its dictionary")
		}
		d.values.Append(d.dictionary.At(int(index)))
	}
	return nil
}

// appendSuffixed adds values that each share a prefix with the one before.
// data holds the lengths of their suffixes, and then the suffixes.
func (d *decoder) appendSuffixed(prefixes []uint64, data []byte) {
	lengths, data := decodeDeltas(data, len(prefixes))
	var value []byte
	for i, prefix := range prefixes {
		length := uint32(lengths[i])
		_ = value[uint32(prefix):] // a prefix cannot be longer than the last value
		value = append(value[:uint32(prefix)], data[:length]...)
		d.values.Append(value)
		data = data[length:]
	}
}

// decodeRuns fills out from the hybrid of repeated and bit-packed runs.
func decodeRuns(out []uint32, data []byte, bits int) {
	for len(out) > 0 {
		header := takeVarint(&data)
		length := int(min(header>>1, uint64(len(out))))
		if header&1 == 1 {
			groups := length
			length = min(8*groups, len(out))
			unpack(out[:length], data, bits)
			data = data[min(groups*bits, len(data)):]
		} else {
			var value [1]uint32
			unpack(value[:], data, bits)
			for i := range out[:length] {
				out[i] = value[0]
			}
			data = data[(bits+7)/8:]
		}
		out = out[length:]
	}
}

// decodeDeltas reads count DELTA_BINARY_PACKED numbers, which wrap around, and
// returns the bytes after them.
func decodeDeltas(data []byte, count int) (numbers []uint64, rest []byte) {
	blockLength, miniblocks, total := takeVarint(&data), takeVarint(&data), takeVarint(&data)
	if total != uint64(count) || miniblocks == 0 || blockLength < miniblocks || blockLength > maxPageBytes {
		panic("delta header does not fit its page")
	}
	numbers = make([]uint64, count)
	numbers[0] = takeZigzag(&data)
	perMiniblock := int(blockLength / miniblocks)
	for next := 1; next < count; {
		smallest := takeZigzag(&data)
		widths := data[:miniblocks]
		data = data[miniblocks:]
		for ; len(widths) > 0 && next < count; widths = widths[1:] {
			end := min(next+perMiniblock, count)
			unpack(numbers[next:end], data, int(widths[0]))
			for ; next < end; next++ {
				numbers[next] += numbers[next-1] + smallest
			}
			data = data[min(perMiniblock*int(widths[0])/8, len(data)):]
		}
	}
	return numbers, data
}

// unpack fills out with numbers of the given width, least significant bit first.
func unpack[T uint32 | uint64](out []T, data []byte, bits int) {
	if bits > 64 || len(out)*bits > 8*len(data) {
		panic("bit-packed values are cut short")
	}
	const windowBytes = 9 // 64 bits at any offset within a byte
	mask := uint64(1)<<bits - 1
	for i := range out {
		window, shift := data[i*bits/8:], i*bits%8
		if len(window) < windowBytes {
			var padded [windowBytes]byte
			copy(padded[:], window)
			window = padded[:]
		}
		out[i] = T((binary.LittleEndian.Uint64(window)>>shift | uint64(window[8])<<(64-shift)) & mask)
	}
}

func takeVarint(data *[]byte) uint64 {
	value, n := binary.Uvarint(*data)
	if n <= 0 {
		panic("encoded values are cut short")
	}
	*data = (*data)[n:]
	return value
}

func takeZigzag(data *[]byte) uint64 {
	value := takeVarint(data)
	return value>>1 ^ -(value & 1)
}
