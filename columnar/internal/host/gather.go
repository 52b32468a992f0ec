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

// pattern guesses from a few rows of an array how to prefetch them. If they lie too far apart
// for the cache, they are scattered. Otherwise near is how far past each to prefetch: nearBytes
// if they ascend, and 0 if they jump about.
func pattern[T uint32 | extent](rows []T, bytes func(T) int64) (scattered bool, near int) {
	n := len(rows)
	if n == 0 {
		return false, 0
	}
	a, b, c, d := rows[0], rows[n/3], rows[2*n/3], rows[n-1]
	if bytes(max(a, b, c, d))-bytes(min(a, b, c, d)) > cachedBytes/2 {
		return true, 0
	}
	return false, nearBytes * one(a < b && b < c && c < d)
}

// lead prefetches the first of an array's rows, if they are scattered. It gives the others, of
// which a loop should prefetch one with each row that it reads, and the [pattern]'s near.
func lead[T any](first *T, width int, rows []uint32) (ahead []uint32, near int) {
	scattered, near := pattern(rows, func(row uint32) int64 { return int64(row) * int64(width) })
	if !scattered {
		return nil, near
	}
	n := min(rowsAhead, len(rows)-1)
	prefetchRows((*byte)(unsafe.Pointer(first)), width, rows[:n])
	return rows[n:], 0
}

// keepAhead is how a loop in Go prefetches what [lead] gave: in every so many turns, as many
// rows at once. It gives those that are left.
func keepAhead[T any](first *T, width int, ahead []uint32, turn int) []uint32 {
	const rows = 32
	if turn%rows != 0 || len(ahead) == 0 {
		return ahead
	}
	prefetchRows((*byte)(unsafe.Pointer(first)), width, ahead[:min(rows, len(ahead))])
	return ahead[min(rows, len(ahead)):]
}

// readAhead gives n values from from on, or as many as there are, and prefetches as many more.
func readAhead[T any](values []T, from, n int) []T {
	to := min(from+n, len(values))
	prefetch(as[byte](values[to:min(to+n, len(values))]))
	return values[from:to]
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
	if n := inVectors(len(rows), 4); n > 0 && width <= 16 && width&(width-1) == 0 {
		ahead, near := lead(&src[0], width, rows)
		gatherVectors(&dst[0], &src[0], rows[:n], ahead, near, width)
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

// as views a slice of numbers as the whole values of another type that its bytes hold.
func as[T, From any](from []From) []T {
	var value T
	n := uintptr(len(from)) * unsafe.Sizeof(from[0]) / unsafe.Sizeof(value)
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&from[0])), n)
}
