package cli

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// quantity matches a decimal number and the unit after it. It has no comma,
// which is a decimal point to some users and a separator to others.
var quantity = regexp.MustCompile(`^((?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*([a-zA-Z]*)$`)

// splitQuantity returns the exact value of the number in text, and its unit.
func splitQuantity(text string) (number *big.Rat, unit string, ok bool) {
	m := quantity.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return nil, "", false
	}
	number, ok = new(big.Rat).SetString(strings.ReplaceAll(m[1], "_", ""))
	return number, m[2], ok
}

// ParseCount reads a whole number from 0 up, written as 1000000, 1_000_000 or 1e6.
func ParseCount(text string) (int64, error) {
	number, unit, ok := splitQuantity(text)
	if !ok || unit != "" || !number.IsInt() {
		return 0, errors.New("want a whole number that is not negative, such as 1000000, 1_000_000 or 1e6")
	}
	if !number.Num().IsInt64() {
		return 0, errors.New("the number does not fit in 64 bits")
	}
	return number.Num().Int64(), nil
}

// ParseSize reads a number of bytes such as 4096, "10 Mb" (10,000,000), 1GB or
// 8MiB. Units ignore case and always mean bytes, never bits.
func ParseSize(text string) (int64, error) {
	malformed := errors.New("want a size such as 4096, 10MB or 1.5GiB")
	number, unit, ok := splitQuantity(text)
	if !ok {
		return 0, malformed
	}
	scale, err := humanize.ParseBytes("1" + unit)
	if err != nil {
		return 0, malformed
	}
	if scale == 1 && !number.IsInt() {
		return 0, errors.New("a size without a unit is a whole number of bytes; add a unit, as in 0.5GiB")
	}
	number.Mul(number, new(big.Rat).SetUint64(scale))
	bytes := new(big.Int).Quo(number.Num(), number.Denom())
	if !bytes.IsInt64() {
		return 0, errors.New("the size does not fit in 64 bits")
	}
	return bytes.Int64(), nil
}

// parseDuration reads a positive duration; a bare number is seconds.
func parseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("want a positive duration such as 500ms, 90s or 5m")
	}
	return d, nil
}

// parseFraction reads a number from 0 to 1.
func parseFraction(text string) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(x) || x < 0 || x > 1 {
		return 0, errors.New("want a fraction from 0 to 1, such as 0.3")
	}
	return x, nil
}
