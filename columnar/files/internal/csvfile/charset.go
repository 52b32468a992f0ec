package csvfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"regexp"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var bzip2Magic = regexp.MustCompile(`^BZh[1-9]1AY&SY`)

// withText calls use with the content of the file at path, decompressed, with
// UTF-16 and UTF-32 turned into UTF-8, and without a byte order mark.
func withText(path string, use func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	switch start, _ := in.Peek(16); {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		plain, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		in = bufio.NewReader(plain)
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")):
		plain, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer plain.Close()
		in = bufio.NewReader(plain)
	case bzip2Magic.Match(start):
		in = bufio.NewReader(bzip2.NewReader(in))
	}
	start, err := in.Peek(1024)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if wide := wideEncoding(start); wide != nil {
		in = bufio.NewReader(wide.NewDecoder().Reader(in))
	}
	for {
		if mark, _ := in.Peek(len(byteOrderMark)); string(mark) != byteOrderMark {
			return use(in)
		}
		_, _ = in.Discard(len(byteOrderMark)) // they were just peeked
	}
}

const byteOrderMark = "\ufeff"

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark, and UTF-16
// also by the zeros in every other byte of its separators and digits.
func wideEncoding(start []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range start {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(start, []byte("\xff\xfe")), zeros[1] > len(start)/8+4*zeros[0]:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")), zeros[0] > len(start)/8+4*zeros[1]:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}
