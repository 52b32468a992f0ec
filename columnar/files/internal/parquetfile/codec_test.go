package parquetfile

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/parquet/compress"
)

func TestTheOlderLZ4IsReadWithAndWithoutHadoopsFrames(t *testing.T) {
	// Two literals, a match of 4+6 bytes from 2 back, and the closing literals.
	const block, plain = "\x26ab\x02\x00\xc0twelve bytes", "ababababababtwelve bytes"
	sizes := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(plain))), uint32(len(block)))
	for stored, want := range map[string]string{block: plain, strings.Repeat(string(sizes)+block, 2): plain + plain} {
		got := make([]byte, len(want))
		if err := decompress(compress.Codecs.Lz4, got, []byte(stored)); err != nil || string(got) != want {
			t.Errorf("%q gives %q, %v", stored, got, err)
		}
		if err := decompress(compress.Codecs.Lz4, got, []byte(stored[:len(stored)-1])); !errors.Is(err, errCompressed) {
			t.Errorf("%q without its last byte: %v", stored, err)
		}
	}
}
