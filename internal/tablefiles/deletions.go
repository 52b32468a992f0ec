package tablefiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
)

// tableFormats gives a glob that matches in the top folder of each format whose data
// files keep rows that have since been deleted or rewritten.
var tableFormats = []struct{ name, mark string }{
	{"a Delta", "_delta_log"},
	{"a Hudi", ".hoodie"},
	{"an Iceberg", "metadata/*.metadata.json*"},
	{"a Paimon", "snapshot/snapshot-[0-9]*"},
	{"a DuckLake", "ducklake-*-delete.parquet"},
}

func refuseTableFormat(dir string) error {
	for _, format := range tableFormats {
		if found, _ := fs.Glob(os.DirFS(dir), format.mark); found != nil { // the patterns are valid
			return fmt.Errorf("%s is %s table, whose files include deleted rows: export it as plain Parquet, "+
				"or name its files with a glob", dir, format.name)
		}
	}
	return nil
}

// refuseTableFormatAbove also refuses the data folder of such a table, and its partitions.
func refuseTableFormatAbove(dir string) error {
	for {
		dir = atomicfile.RealPath(dir)
		name := filepath.Base(dir)
		if err := refuseTableFormat(dir); err != nil || name != "data" && !strings.Contains(name, "=") {
			return err
		}
		dir = filepath.Dir(dir)
	}
}
