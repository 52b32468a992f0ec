package tablefiles

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A Format is a kind of file, by the name that messages give it.
type Format string

// The formats. A file of none is tried as text.
const (
	Unknown Format = ""
	Parquet Format = "Parquet"
	Arrow   Format = "Arrow IPC"
	Text    Format = "CSV or TSV"
)

var formatsByExtension = map[string]Format{
	".parquet": Parquet, ".parq": Parquet, ".pq": Parquet,
	".arrow": Arrow, ".arrows": Arrow, ".feather": Arrow, ".ipc": Arrow,
	".csv": Text, ".tsv": Text, ".tab": Text, ".psv": Text,
}

// foreignFormats says, by their first bytes, what some files that cannot be read are.
var foreignFormats = map[string]string{
	"PK\x03\x04":       "a ZIP archive or an Excel workbook",
	"\xd0\xcf\x11\xe0": "an Excel workbook",
	"\xfd7zXZ":         "compressed with xz",
	"FEA1":             "in version 1 of Feather",
	"Obj\x01":          "in Avro",
	"SQLite format":    "an SQLite database",
	`{"`:               "JSON",
	`[{`:               "JSON",

	"version https://git-lfs": "a Git LFS pointer, not the data itself",
}

// ends returns the start and the end of a file, enough for any magic number.
func ends(path string) (start, end string, err error) {
	in, err := os.Open(path)
	if err != nil {
		return "", "", PathError(path, err)
	}
	defer in.Close()
	size, err := in.Seek(0, io.SeekEnd)
	if err != nil {
		return "", "", PathError(path, err)
	}
	first, last := make([]byte, min(size, 32)), make([]byte, min(size, 4))
	_, firstErr := in.ReadAt(first, 0)
	_, lastErr := in.ReadAt(last, size-int64(len(last)))
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return "", "", PathError(path, err)
	}
	return string(first), string(last), nil
}

// recognise tells a file's format by its own bytes, or else by its name.
func recognise(path string) (Format, error) {
	start, end, err := ends(path)
	switch {
	case err != nil:
		return Unknown, err
	case strings.HasPrefix(start, "PAR1\x15"), // a page header or the footer follows
		strings.HasPrefix(start, "PAR1") && end == "PAR1",
		strings.HasPrefix(start, "PARE") && end == "PARE": // encrypted
		return Parquet, nil
	case strings.HasPrefix(start, "ARROW1\x00"),
		strings.HasPrefix(start, "\xff\xff\xff\xff"),
		isOldStream([]byte(start)):
		return Arrow, nil
	}
	return formatByName(path), nil
}

// isOldStream recognises an Arrow stream from before version 0.15, which has no magic
// number. It starts with the length of its schema, padded to 8 bytes with that length,
// and then the position of the schema's root table, a few words further on.
func isOldStream(start []byte) bool {
	if len(start) < 8 {
		return false
	}
	length, root := binary.LittleEndian.Uint32(start), binary.LittleEndian.Uint32(start[4:])
	return length%8 == 4 && root%4 == 0 && 0 < root && root <= 32 && root < length
}

func formatByName(path string) Format {
	name := strings.ToLower(path)
	for _, compression := range []string{".gz", ".zst", ".bz2"} {
		name = strings.TrimSuffix(name, compression)
	}
	return formatsByExtension[filepath.Ext(name)]
}

// RefuseForeign explains a file that is in a known format, but not one of ours.
func RefuseForeign(path string) error {
	start, _, err := ends(path)
	for magic, what := range foreignFormats {
		if strings.HasPrefix(start, magic) {
			return fmt.Errorf("%s is %s: save the table as Parquet, Arrow IPC or CSV", path, what)
		}
	}
	return err
}
