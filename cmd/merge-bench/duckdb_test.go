package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

var (
	hostSeeds = flag.Int("duckdb-seeds", 22, "how many random joins to compare with DuckDB")
	gpuSeeds  = flag.Int("gpu-seeds", 11, "how many random joins to compare between the GPU and the host")
)

// write saves both tables as Parquet in dir/0 and dir/1, and returns the flags
// that merge them. For every other pair of seeds those name Arrow files instead,
// which keep the units that Parquet lacks.
func (j randomJoin) write(t *testing.T, dir string, seed int) []string {
	t.Helper()
	args := []string{"--how", j.how, "--left-on", strings.Join(j.keys[0], ","), "--right-on", strings.Join(j.keys[1], ",")}
	for side, table := range j.tables {
		rows := table.NumRows()
		path := writeParts(t, filepath.Join(dir, fmt.Sprint(side)), table.NewSlice(0, rows/3), table.NewSlice(rows/3, rows))
		if seed/2%2 == 0 {
			path += ".arrow"
			file, err := os.Create(path)
			noError(t, err)
			w, err := ipc.NewFileWriter(file, ipc.WithSchema(table.Schema()))
			noError(t, err)
			noError(t, errors.Join(w.Write(table), w.Close(), file.Close()))
		}
		args = append(args, []string{"--left", "--right"}[side], path)
	}
	return append(args, fmt.Sprint("--nulls-equal=", j.nullsEqual))
}

// keySQL returns a key column in its family's SQL type.
func keySQL(column string, field arrow.Field, family keyFamily) string {
	kind := field.Type
	if d, ok := kind.(*arrow.DictionaryType); ok {
		kind = d.ValueType
	}
	switch kind := kind.(type) {
	case *arrow.StringType, *arrow.LargeStringType:
		return "encode(" + column + ")"
	case *arrow.DurationType:
		return fmt.Sprintf("(%s * %d)", column, kind.Unit.Multiplier())
	}
	return column + "::" + family.sql
}

// An expectedColumn is a column of the result, as the manual describes it.
type expectedColumn struct {
	name, sql string
	key       int            // its index among the keys, or -1
	kind      arrow.DataType // nil where it holds both sides' keys, in a type for both
}

// expected returns the columns of the result and the condition of the join,
// for tables l and r of the given schemas.
func (j randomJoin) expected(schemas [2]*arrow.Schema) (columns []expectedColumn, condition string) {
	keys := [2][]string{make([]string, len(j.families)), make([]string, len(j.families))}
	for side, schema := range schemas {
		for _, field := range schema.Fields() {
			c := expectedColumn{field.Name, "lr"[side:side+1] + "." + field.Name, slices.Index(j.keys[side], field.Name), field.Type}
			if c.key >= 0 {
				c.sql = keySQL(c.sql, field, j.families[c.key])
				keys[side][c.key] = c.sql
			}
			twin := slices.IndexFunc(columns, func(left expectedColumn) bool { return left.name == c.name })
			switch {
			case side == 1 && (j.how == "semi" || j.how == "anti"):
			case twin < 0:
				columns = append(columns, c)
			case c.key < 0:
				columns[twin].name, c.name = c.name+"_x", c.name+"_y"
				columns = append(columns, c)
			case j.how == "right" || j.how == "outer":
				columns[twin].sql, columns[twin].kind = "coalesce("+columns[twin].sql+", "+c.sql+")", nil
			}
		}
	}
	var equalities []string
	for i := range j.families {
		equalities = append(equalities, keys[0][i]+map[bool]string{false: " = ", true: " IS NOT DISTINCT FROM "}[j.nullsEqual]+keys[1][i])
	}
	return columns, strings.Join(equalities, " AND ")
}

// differencesSQL checks the names and types of the result in dir/out, and returns
// a query for the rows that only it has, or only DuckDB's join of dir/0 and dir/1.
func (j randomJoin) differencesSQL(t *testing.T, dir string) string {
	t.Helper()
	left, _ := readTable(t, filepath.Join(dir, "0"))
	right, _ := readTable(t, filepath.Join(dir, "1"))
	result, _ := readTable(t, filepath.Join(dir, "out"))
	columns, condition := j.expected([2]*arrow.Schema{left, right})
	if result.NumFields() != len(columns) {
		t.Fatalf("the result has columns %q, want %+v", columnNames(result), columns)
	}
	var ours, theirs []string
	for i, c := range columns {
		field := result.Field(i)
		if field.Name != c.name || c.kind != nil && !arrow.TypeEqual(field.Type, c.kind) {
			t.Fatalf("column %d is %s of type %s, want %s of type %s", i, field.Name, field.Type, c.name, c.kind)
		}
		if c.key >= 0 {
			ours, theirs = append(ours, keySQL(c.name, field, j.families[c.key])), append(theirs, c.sql)
		} else { // as text, -0.0 is not 0.0
			ours, theirs = append(ours, c.name+"::VARCHAR"), append(theirs, c.sql+"::VARCHAR")
		}
	}
	return fmt.Sprintf(`WITH ours AS (SELECT %s FROM '%[3]s/out/*.parquet'),
		theirs AS (SELECT %[2]s FROM '%[3]s/0/*.parquet' l %[4]s JOIN '%[3]s/1/*.parquet' r ON %[5]s)
		SELECT 'only ours', COLUMNS(*)::VARCHAR FROM (FROM ours EXCEPT ALL FROM theirs)
		UNION ALL SELECT 'only theirs', COLUMNS(*)::VARCHAR FROM (FROM theirs EXCEPT ALL FROM ours) LIMIT 6`,
		strings.Join(ours, ", "), strings.Join(theirs, ", "), dir, strings.Replace(j.how, "outer", "full", 1), condition)
}

const printRows = "import duckdb, sys\nfor row in duckdb.sql(sys.argv[1]).fetchall(): print(row)"

func TestWholeOutputsOfRandomJoinsEqualDuckDBs(t *testing.T) {
	if out, err := exec.Command("python3", "-c", "import duckdb").CombinedOutput(); err != nil {
		t.Skipf("needs python3 with duckdb: %v %s", err, out)
	}
	for seed := range *hostSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			j, dir := newRandomJoin(t, seed), t.TempDir()
			args := append(j.write(t, dir, seed), "--output", filepath.Join(dir, "out"))
			merged(t, fmt.Sprint("-t cpu", j.flags, " --num-workers ", []int{1, 2, 3, 5, 8}[seed%5]), args...)
			query := j.differencesSQL(t, dir)
			if out, err := exec.Command("python3", "-c", printRows, query).CombinedOutput(); err != nil || len(out) > 0 {
				t.Errorf("%s\n%s\n%s\n%s%v", j.tables[0].Schema(), j.tables[1].Schema(), query, out, err)
			}
		})
	}
}

// A GPU machine may have no DuckDB, so the host stands in for it, on seeds
// that the test above covers.
func TestWholeOutputsOfRandomJoinsOnTheGPUEqualTheHosts(t *testing.T) {
	cudatest.Require(t)
	for seed := range cudatest.Size(*gpuSeeds, min(*gpuSeeds, 5)) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			j, host, gpu := newRandomJoin(t, seed), t.TempDir(), t.TempDir()
			args := j.write(t, t.TempDir(), seed)
			merged(t, "-t cpu --num-workers 1", append(args, "--output", host)...)
			merged(t, fmt.Sprint("-t gpu", j.flags, " --num-workers ", []int{2, 1, 1, 3, 1}[seed%5]), append(args, "--output", gpu)...)
			wantSchema, want := readTable(t, host)
			gotSchema, got := readTable(t, gpu)
			if !gotSchema.Equal(wantSchema) {
				t.Errorf("%s, want %s", gotSchema, wantSchema)
			}
			sameRows(t, got, want)
		})
	}
}
