package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/columnar/files/internal/arrowfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
)

// A format is a kind of file, by the name that messages give it.
type format string

const (
	unknownFormat format = ""
	parquetFormat format = "Parquet"
	arrowFormat   format = "Arrow IPC"
	textFormat    format = "CSV or TSV"
)

var formatsByExtension = map[string]format{
	".parquet": parquetFormat, ".parq": parquetFormat, ".pq": parquetFormat,
	".arrow": arrowFormat, ".arrows": arrowFormat, ".feather": arrowFormat, ".ipc": arrowFormat,
	".csv": textFormat, ".tsv": textFormat, ".tab": textFormat, ".psv": textFormat,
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

// firstBytes returns the start of a file, enough for any magic number.
func firstBytes(path string) (string, error) {
	in, err := os.Open(path)
	if err != nil {
		return "", pathError(path, err)
	}
	defer in.Close()
	start := make([]byte, 32)
	n, err := in.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", pathError(path, err)
	}
	return string(start[:n]), nil
}

// recognise tells a file's format by its first bytes, or else by its name.
func recognise(path string) (format, error) {
	start, err := firstBytes(path)
	switch {
	case err != nil:
		return unknownFormat, err
	case strings.HasPrefix(start, parquetfile.Magic+"\x15"): // a page header or the footer follows
		return parquetFormat, nil
	case strings.HasPrefix(start, arrowfile.FileMagic+"\x00"), strings.HasPrefix(start, arrowfile.StreamMagic):
		return arrowFormat, nil
	}
	name := strings.ToLower(path)
	for _, compression := range []string{".gz", ".zst", ".bz2"} {
		name = strings.TrimSuffix(name, compression)
	}
	return formatsByExtension[filepath.Ext(name)], nil
}

// refuseForeign explains a file that is in a known format, but not one of ours.
func refuseForeign(path string) error {
	start, err := firstBytes(path)
	for magic, what := range foreignFormats {
		if strings.HasPrefix(start, magic) {
			return fmt.Errorf("%s is %s: save the table as Parquet, Arrow IPC or CSV", path, what)
		}
	}
	return err
}
