// Package units formats measurements for people. Sizes and rates are binary:
// a GiB is 2^30 bytes.
//
// [Time], [Bytes] and [Rate] word one figure for a sentence. A table takes a [Quantity].
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// None stands where there is no figure.
const None = "-"

// Time formats nanoseconds with three significant digits.
func Time(ns float64) string {
	switch {
	case !finite(ns):
		return None
	case math.Abs(ns) < 999.5:
		return fmt.Sprintf("%.0f ns", ns)
	case math.Abs(ns) < 999.5e3:
		return threeDigits(ns/1e3) + " µs"
	case math.Abs(ns) < 999.5e6:
		return threeDigits(ns/1e6) + " ms"
	}
	return threeDigits(ns/1e9) + " s"
}

// Bytes formats a size. A whole number of its unit has no decimals, so a size
// shown without any is exact.
func Bytes(n int64) string {
	value, unit := binary(float64(n))
	if value == math.Trunc(value) {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.2f %s", value, unit)
}

// Rate formats bytes per second. Every rate from 0.1 GiB/s up is in GiB/s, so
// that they can be compared by eye.
func Rate(bytesPerSecond float64) string {
	if !finite(bytesPerSecond) || bytesPerSecond <= 0 {
		return None
	}
	if gib := bytesPerSecond / (1 << 30); gib >= 0.1 {
		return fmt.Sprintf("%.2f GiB/s", gib)
	}
	value, unit := binary(bytesPerSecond)
	return fmt.Sprintf("%.2f %s/s", value, unit)
}

// Count formats a whole number with thousands separators.
func Count[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// Short abbreviates a count where three digits say it exactly: "12.5M", but "4,194,304".
func Short(n int64) string {
	if len(strings.TrimRight(strconv.FormatInt(n, 10), "0")) <= 3 {
		for _, u := range []unit{{"B", 1e9}, {"M", 1e6}, {"K", 1e3}} {
			if float64(n) >= u.size {
				return humanize.Commaf(float64(n)/u.size) + u.name
			}
		}
	}
	return Count(n)
}

// Plural formats a count and its noun: "1 worker", "2 launches".
func Plural[T int | int64](n T, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// List gives "a, b and c". It counts the words past the first most as "2 others".
func List(words []string, most int) string {
	if len(words) > most {
		words = append(words[:most:most], Plural(len(words)-most, "other"))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// Percent formats a fraction as a whole percentage, with a decimal below 10%.
func Percent(fraction float64) string {
	switch {
	case !finite(fraction):
		return None
	case math.Abs(fraction) < 0.0995:
		return fmt.Sprintf("%.1f%%", 100*fraction)
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

// Ratio formats a quotient with three significant digits.
func Ratio(ratio float64) string {
	switch {
	case !finite(ratio):
		return None
	case ratio < 0.9995:
		return fmt.Sprintf("%#.3g", ratio)
	}
	return threeDigits(ratio)
}

func binary(value float64) (float64, string) {
	larger := binaryUnits
	for math.Abs(value) >= 1024 && len(larger) > 1 {
		value, larger = value/1024, larger[1:]
	}
	return value, larger[0].name
}

func threeDigits(v float64) string {
	switch size := math.Abs(v); {
	case size < 9.995:
		return fmt.Sprintf("%.2f", v)
	case size < 99.95:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
