package text

import (
	"bytes"
	"slices"
)

// groupMarks separate thousands whichever the decimal mark is.
var groupMarks = [][]byte{[]byte(" "), []byte("'"), []byte("\u2019"), []byte("\u00a0"), []byte("\u202f")}

// A number is a scanned numeral, with its marks taken out.
type number struct {
	plain    []byte // as strconv reads it
	whole    int    // digits before the decimal mark
	fraction int    // digits after it
	inexact  bool   // it has an exponent, or is not finite
}

// scan reads cell as a number with the given decimal mark, '.' or ','. A
// leading zero or plus sign makes a whole number a code, such as 007 or a
// telephone number, which is not scanned.
func (n *number) scan(cell []byte, mark byte) bool {
	*n = number{plain: n.plain[:0]}
	rest, plus := bytes.CutPrefix(cell, []byte("+"))
	for _, minus := range []string{"-", "\u2212"} {
		if after, ok := bytes.CutPrefix(rest, []byte(minus)); ok && len(rest) == len(cell) {
			rest, n.plain = after, append(n.plain, '-')
		}
	}
	if bytes.EqualFold(rest, []byte("inf")) || bytes.EqualFold(rest, []byte("infinity")) {
		n.plain, n.inexact = append(n.plain, "Inf"...), true
		return true
	}
	if bytes.EqualFold(cell, []byte("nan")) { // where it does not stand for a missing value
		n.plain, n.inexact = append(n.plain, "NaN"...), true
		return true
	}
	leadingZero := len(rest) > 0 && rest[0] == '0'
	n.whole, rest = n.takeDigits(rest)
	if n.whole >= 1 && n.whole <= 3 && len(rest) > 0 {
		rest = n.takeGroups(rest, mark)
	}
	if len(rest) > 1 && rest[0] == mark {
		n.plain = append(n.plain, '.')
		if n.fraction, rest = n.takeDigits(rest[1:]); n.fraction == 0 {
			return false
		}
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		rest = n.takeExponent(rest)
	}
	isCode := leadingZero && n.whole > 1 || plus && n.fraction == 0 && !n.inexact
	return len(rest) == 0 && n.whole+n.fraction > 0 && !isCode
}

func (n *number) takeDigits(s []byte) (count int, rest []byte) {
	count = countDigits(s)
	n.plain = append(n.plain, s[:count]...)
	return count, s[count:]
}

// takeGroups takes groups of three digits that all follow the same mark.
func (n *number) takeGroups(s []byte, decimalMark byte) []byte {
	mark := []byte{'.' + ',' - decimalMark}
	if i := slices.IndexFunc(groupMarks, func(m []byte) bool { return bytes.HasPrefix(s, m) }); i >= 0 {
		mark = groupMarks[i]
	}
	for bytes.HasPrefix(s, mark) && countDigits(s[len(mark):]) == 3 {
		_, s = n.takeDigits(s[len(mark):])
		n.whole += 3
	}
	return s
}

// takeExponent takes an exponent in the forms that programs write, such as
// 1e3, 1E+3 and 1.0E3, and leaves what is more likely a code, such as 12E4.
func (n *number) takeExponent(s []byte) []byte {
	signed := s[1] == '+' || s[1] == '-'
	digits := s[1:]
	if signed {
		digits = s[2:]
	}
	isCode := !signed && n.fraction == 0 && (s[0] == 'E' || n.whole > 1)
	if count := countDigits(digits); count == 0 || count > 3 || count < len(digits) || isCode {
		return s
	}
	n.plain, n.inexact = append(n.plain, s...), true
	return nil
}

func countDigits(s []byte) int {
	count := 0
	for count < len(s) && s[count]-'0' <= 9 {
		count++
	}
	return count
}
