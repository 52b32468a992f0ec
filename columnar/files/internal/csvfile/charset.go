package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// withText calls use with the content of the file at path, decompressed and decoded.
// A byte order mark goes before the dialect's encoding.
func withText(path string, d Dialect, use func(io.Reader) error) error {
	return withBytes(path, func(in *bufio.Reader) error {
		start, err := in.Peek(1024)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return use(transform.NewReader(in, decoderOf(start, d)))
	})
}

func decoderOf(start []byte, d Dialect) transform.Transformer {
	if wide := releasedWideEncoding(start, d.Encoding == ""); wide != nil {
		return wide.NewDecoder()
	}
	if d.Encoding == "" {
		return unicode.BOMOverride(transform.Nop)
	}
	return unicode.BOMOverride(lookUpEncoding(d.Encoding).NewDecoder())
}

// lookUpEncoding takes the names that browsers do, such as cp1251, and IANA's, such as cp850.
func lookUpEncoding(name string) encoding.Encoding {
	if e, err := htmlindex.Get(name); err == nil {
		return e
	}
	e, _ := ianaindex.IANA.Encoding(name) // nil for an unknown name
	return e
}

// forFile drops the encoding for a file that is valid UTF-8 throughout. One flag serves
// both tables of a merge, and usually only one of them needs it.
func (d Dialect) forFile(path string) (Dialect, error) {
	if d.Encoding == "" {
		return d, nil
	}
	err := withBytes(path, func(in *bufio.Reader) error {
		if start, _ := in.Peek(1024); bytes.IndexByte(start, 0) >= 0 { // the digits of UTF-16 pass for UTF-8
			return encoding.ErrInvalidUTF8
		}
		_, err := io.Copy(io.Discard, transform.NewReader(in, encoding.UTF8Validator))
		return err
	})
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return d, nil
	}
	d.Encoding = ""
	return d, err
}

// The rest of this file is here only because the first release read such files with no
// flag, and they must still be read. No library does it: BOMOverride takes the mark of
// UTF-32 for that of UTF-16, and none decodes cell by cell.

// releasedWideEncoding recognises UTF-32 by its mark and, if asked to, UTF-16 without
// one by the zeros in every other byte of its separators and digits.
func releasedWideEncoding(start []byte, unmarked bool) encoding.Encoding {
	if bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")) {
		return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM)
	}
	var zeros [2]int
	for i, b := range start {
		if b == 0 && unmarked {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(start)/8+4*zeros[0]:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case zeros[0] > len(start)/8+4*zeros[1]:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// fromWindows1252 keeps the five bytes that the character set lacks distinct.
func fromWindows1252(text []byte) (converted []byte) {
	for _, b := range text {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		converted = utf8.AppendRune(converted, r)
	}
	return converted
}
