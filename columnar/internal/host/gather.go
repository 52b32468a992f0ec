package host

import "unsafe"

const (
	// rowsAhead is how many rows before its turn a random access is prefetched. A miss
	// of the cache and the TLB takes as long as about that many hits.
	rowsAhead = 128
	// nearBytes is how far ahead memory is prefetched that is read in order.
	nearBytes = 4096
	// cachedBytes is the largest array that counts as staying in L2.
	cachedBytes = 512 << 10
)

// scattered guesses from a few of them whether rows of an array lie too far apart for the cache.
func scattered(rows []uint32, width int) bool {
	n := len(rows)
	if n == 0 {
		return false
	}
	a, b, c, d := rows[0], rows[n/3], rows[2*n/3], rows[n-1]
	return uint64(max(a, b, c, d)-min(a, b, c, d))*uint64(width) > cachedBytes/2
}

// lead prefetches the first of some scattered rows of an array. It gives the others, of which
// a loop should prefetch one with each row that it reads.
func lead[T any](first *T, width int, rows []uint32) (ahead []uint32) {
	if !scattered(rows, width) {
		return nil
	}
	n := min(rowsAhead, len(rows)-1)
	prefetchRows((*byte)(unsafe.Pointer(first)), width, rows[:n])
	return rows[n:]
}

// consecutive reports whether there are rows, and each follows the one before.
func consecutive(rows []uint32) bool {
	if len(rows) == 0 || int(rows[len(rows)-1]-rows[0]) != len(rows)-1 {
		return false
	}
	if vectors && len(rows) > 8 {
		return consecutiveVectors(rows)
	}
	for i, row := range rows {
		if row != rows[0]+uint32(i) {
			return false
		}
	}
	return true
}

// gatherValues copies rows of src, of width bytes each, to dst.
func gatherValues(dst, src []byte, width int, rows []uint32) {
	dst = dst[:len(rows)*width]
	if n := len(rows) &^ 3; vectors && n > 0 && width <= 16 && width&(width-1) == 0 {
		gatherVectors(&dst[0], &src[0], rows[:n], lead(&src[0], width, rows), width)
		dst, rows = dst[n*width:], rows[n:]
	}
	switch width {
	case 1:
		gatherAs[uint8](dst, src, rows)
	case 2:
		gatherAs[uint16](dst, src, rows)
	case 4:
		gatherAs[uint32](dst, src, rows)
	case 8:
		gatherAs[uint64](dst, src, rows)
	case 16:
		gatherAs[[2]uint64](dst, src, rows)
	default:
		for i, row := range rows {
			copy(dst[i*width:][:width], src[int(row)*width:])
		}
	}
}

func gatherAs[T any](dst, src []byte, rows []uint32) {
	out, in := as[T](dst)[:len(rows)], as[T](src)
	for i, row := range rows {
		out[i] = in[row]
	}
}

// as views the whole values in some bytes.
func as[T any](bytes []byte) []T {
	var value T
	if uintptr(len(bytes)) < unsafe.Sizeof(value) {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), uintptr(len(bytes))/unsafe.Sizeof(value))
}

// streamedBytes is the size from which a column of output is written past the cache. That
// saves reading each line before it is overwritten, and leaves the cache to the hash table.
const streamedBytes = 4 << 20

func streams(column []byte) bool { return vectors && len(column) >= streamedBytes }

// store copies src to a column from byte at on. The thread must call fence before it ends.
func store(column []byte, at int, src []byte) {
	dst := column[at:][:len(src)]
	if streams(column) && len(src) >= 4*lineBytes {
		head := int(-uintptr(unsafe.Pointer(&dst[0])) % lineBytes)
		end := head + (len(src)-head)&^(lineBytes-1)
		streamLines(&dst[head], &src[head], end-head)
		copy(dst[end:], src[end:])
		src = src[:head]
	}
	copy(dst, src)
}

// A spool is room in L1 for output on its way to [store].
type spool [16 << 10]byte
