// Package export writes results in the formats of other tools. In each of them
// a user's labels, paths and column names stay text.
package export

import (
	"fmt"
	"regexp"
	"strings"
)

var trailingNumber = regexp.MustCompile(`-(\d+)$`)

// identifier percent-encodes a case's name down to characters that mean nothing
// in Markdown, HTML or a Go benchmark's name. Different names stay different.
func identifier(name string) string {
	var out strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' ||
			'0' <= c && c <= '9' || strings.IndexByte("/=.,+-_", c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	// benchstat reads a trailing -N as GOMAXPROCS.
	return trailingNumber.ReplaceAllString(out.String(), "%2D$1")
}
