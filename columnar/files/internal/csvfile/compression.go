package csvfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"os"
	"regexp"

	"github.com/klauspost/compress/zstd"
)

var bzip2Magic = regexp.MustCompile(`^BZh[1-9]1AY&SY`)

// withBytes calls use with the content of the file at path, decompressed.
func withBytes(path string, use func(*bufio.Reader) error) error {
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
	return use(in)
}
