package csvfile

import (
	"fmt"
	"slices"
)

// The ways to write a quote inside a quoted value.
const (
	DoubleQuoting    = "double"    // "say ""hi""", as in RFC 4180
	BackslashQuoting = "backslash" // "say \"hi\"", as by Spark
	NoQuoting        = "none"      // no value is quoted
)

var defaultNullWords = []string{"NA", "N/A", "#N/A", "NULL", `\N`}

// A Dialect holds what a file's own bytes cannot say. See files.Dialect.
type Dialect struct {
	Encoding   string
	NoHeader   bool
	NullValues []string
	Quoting    string
}

// Validate refuses an encoding or a way of quoting that is not known.
func (d Dialect) Validate() error {
	if !slices.Contains([]string{"", DoubleQuoting, BackslashQuoting, NoQuoting}, d.Quoting) {
		return fmt.Errorf("--quoting %q: want double, backslash or none", d.Quoting)
	}
	if d.Encoding != "" && lookUpEncoding(d.Encoding) == nil {
		return fmt.Errorf(
			"--encoding %q: want the name of a character set, such as windows-1251, latin2, shift_jis, gbk or utf-16le",
			d.Encoding)
	}
	return nil
}
