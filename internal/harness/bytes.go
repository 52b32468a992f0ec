package harness

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// AddBytes adds sizes that are not negative, and stops at the largest int64.
func AddBytes(sizes ...int64) int64 {
	var sum int64
	for _, n := range sizes {
		if sum += n; sum < 0 {
			return math.MaxInt64
		}
	}
	return sum
}

// MultiplyBytes multiplies numbers that are not negative, and stops at the largest int64.
func MultiplyBytes(count, size int64) int64 {
	if size > 0 && count > math.MaxInt64/size {
		return math.MaxInt64
	}
	return count * size
}

// FormatBytes writes a size for a message, as in "1.25 GiB".
func FormatBytes(n int64) string {
	if n == math.MaxInt64 {
		return "over 8 EiB"
	}
	return humanize.IBytesN(uint64(n), 3)
}

// FlagBytes writes a size of at most n as a flag takes it, as in "1280MiB".
func FlagBytes(n int64) string {
	switch {
	case n >= 16<<30:
		return fmt.Sprintf("%dGiB", n>>30)
	case n >= 16<<20:
		return fmt.Sprintf("%dMiB", n>>20)
	}
	return fmt.Sprint(n)
}
