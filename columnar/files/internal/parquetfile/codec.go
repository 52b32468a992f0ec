package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/pierrec/lz4/v4"
)

// lz4Raw is LZ4_RAW in parquet.thrift; Arrow v15 has no name for it.
const lz4Raw compress.Compression = 7

var errCompressed = errors.New("damaged page: it cannot be decompressed")

// decompress fills all of plain from stored.
func decompress(kind compress.Compression, plain, stored []byte) (err error) {
	switch kind {
	case compress.Codecs.Lz4:
		// Writers disagreed on what this codec means: Hadoop's frames or a bare block.
		if decompressHadoopLZ4(plain, stored) {
			return nil
		}
		fallthrough
	case lz4Raw:
		if n, err := lz4.UncompressBlock(stored, plain); err != nil || n != len(plain) {
			return errCompressed
		}
		return nil
	}
	codec, err := compress.GetCodec(kind)
	if err != nil {
		return fmt.Errorf("%s compression is not supported; write the file again with Snappy or Zstandard", kind)
	}
	defer func() {
		if recover() != nil { // how Arrow's codecs report bad data
			err = errCompressed
		}
	}()
	decoded := codec.Decode(plain, stored)
	if len(decoded) != len(plain) {
		return errCompressed
	}
	if &decoded[0] != &plain[0] {
		copy(plain, decoded)
	}
	return nil
}

// decompressHadoopLZ4 reads blocks that each follow their plain and stored
// sizes, and reports whether stored is such a sequence.
func decompressHadoopLZ4(plain, stored []byte) bool {
	const sizesBytes = 8
	for len(stored) >= sizesBytes {
		plainBytes, storedBytes := int(binary.BigEndian.Uint32(stored)), int(binary.BigEndian.Uint32(stored[4:]))
		stored = stored[sizesBytes:]
		if plainBytes > len(plain) || storedBytes > len(stored) {
			return false
		}
		if n, err := lz4.UncompressBlock(stored[:storedBytes], plain[:plainBytes]); err != nil || n != plainBytes {
			return false
		}
		plain, stored = plain[plainBytes:], stored[storedBytes:]
	}
	return len(plain) == 0 && len(stored) == 0
}
