package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/parquet"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// byteStreamSplit is BYTE_STREAM_SPLIT in parquet.thrift; Arrow v15 has no name for it.
const byteStreamSplit parquet.Encoding = 9

// A decoder reads the value sections of one column chunk's pages.
type decoder struct {
	width      int
	boolean    bool
	dictionary vector.Vector

	// Reused from page to page.
	flat    []byte
	indices []uint32
}

// decode returns count values, valid until the next call.
func (d *decoder) decode(encoding parquet.Encoding, data []byte, count int) (values, error) {
	d.flat = d.flat[:0]
	variable := d.width == vector.Variable
	switch is := parquet.Encodings; {
	case count == 0:
	case encoding == is.Plain && d.boolean:
		for i := range count {
			d.flat = append(d.flat, data[i/8]>>(i%8)&1)
		}
	case encoding == is.Plain && variable:
		return &plainStrings{data}, nil
	case encoding == is.Plain:
		return &flatValues{data[:count*d.width], d.width}, nil
	case encoding == is.PlainDict, encoding == is.RLEDict:
		return d.lookUp(data, count)
	case encoding == is.RLE && d.boolean:
		d.indices = resize(d.indices, count)
		decodeRuns(d.indices, data[4:], 1)
		for _, bit := range d.indices {
			d.flat = append(d.flat, byte(bit))
		}
	case encoding == is.DeltaBinaryPacked && (d.width == 4 || d.width == 8):
		numbers, _ := decodeDeltas(data, count)
		for _, number := range numbers {
			d.flat = binary.LittleEndian.AppendUint64(d.flat, number)[:len(d.flat)+d.width]
		}
	case encoding == is.DeltaLengthByteArray && variable:
		return d.suffixed(make([]uint64, count), data), nil
	case encoding == is.DeltaByteArray:
		return d.suffixed(decodeDeltas(data, count)), nil
	case encoding == byteStreamSplit && !variable && len(data) == count*d.width:
		d.flat = resize(d.flat, len(data))
		for stream := range d.width {
			for i, b := range data[stream*count : (stream+1)*count] {
				d.flat[i*d.width+stream] = b
			}
		}
	default:
		return nil, fmt.Errorf(
			"a page in encoding %d (%s) is damaged or not supported; write the file again with the default encodings",
			encoding, encoding)
	}
	return &flatValues{d.flat, d.width}, nil
}

func (d *decoder) lookUp(data []byte, count int) (values, error) {
	d.indices = resize(d.indices, count)
	decodeRuns(d.indices, data[1:], int(data[0]))
	if int(slices.Max(d.indices)) >= d.dictionary.Len() {
		return nil, errors.New("damaged page: it points outside its dictionary")
	}
	return &indexedValues{&d.dictionary, d.indices}, nil
}

// suffixed returns values that each share a prefix with the one before.
// data holds the lengths of their suffixes, and then the suffixes.
func (d *decoder) suffixed(prefixes []uint64, data []byte) values {
	lengths, data := decodeDeltas(data, len(prefixes))
	return &suffixedValues{width: d.width, prefixes: prefixes, lengths: lengths, suffixes: data}
}

// startsWithOnes reports whether the first run of one-bit values repeats 1 at least n times,
// as the levels of a page without nulls do.
func startsWithOnes(data []byte, n int) bool {
	header, at := binary.Uvarint(data)
	return at > 0 && at < len(data) && header&1 == 0 && header>>1 >= uint64(n) && data[at]&1 == 1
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
	mask, done := uint64(1)<<bits-1, 0
	if bits <= 56 { // one load then holds a value at any offset
		for at := uint(0); done < len(out) && int(at/8)+8 <= len(data); at += uint(bits) {
			out[done] = T(binary.LittleEndian.Uint64(data[at/8:]) >> (at % 8) & mask)
			done++
		}
	}
	for i := done; i < len(out); i++ {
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
