package files

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/array"
)

func samples() map[string]string {
	r := randomRecord(rand.New(rand.NewPCG(1, 0)), 40)
	return map[string]string{
		"t.parquet": parquetOf(r), "t.arrow": arrowOf(false, r), "t.arrows": arrowOf(true, r), "t.csv": cleanCSV,
	}
}

// survives requires that a file is read, or refused in one line with its name.
func survives(t *testing.T, path string) {
	t.Helper()
	if err := readAll(path); err != nil {
		refused(t, err, path)
	}
}

func TestADamagedFileIsReadOrRefusedInOneLine(t *testing.T) {
	dir := t.TempDir()
	for name, content := range samples() {
		for seed := range uint64(400) {
			random, damaged := rand.New(rand.NewPCG(seed, 0)), []byte(content)
			for range 1 + random.IntN(3) {
				damaged[random.IntN(len(damaged))] = []byte{0, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(4)]
			}
			if survives(t, put(t, dir, name, string(damaged))); t.Failed() {
				t.Fatalf("%s, seed %d", name, seed)
			}
		}
	}
}

func TestAFileThatIsCutShortIsRefused(t *testing.T) {
	dir := t.TempDir()
	for name, content := range samples() {
		if name == "t.csv" {
			continue // text has no mark of its end
		}
		for _, length := range []int{0, 3, 9, len(content) / 2, len(content) - 9} {
			path := put(t, dir, name, content[:length])
			refused(t, readAll(path), path, "cut short")
		}
	}
}

func publicFile(t *testing.T, name string) string {
	path := filepath.Join("..", "..", "..", "shared", "data", "parquet-testing", name+".parquet")
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs apache/parquet-testing in ../shared/data: ", err)
	}
	return path
}

func TestFilesThatMakeArrowPanicAreRead(t *testing.T) {
	shows(t, open(t, publicFile(t, "datapage_v2_empty_datapage.snappy")), "value:float32", "(null)")
	mentions(t, show(t, open(t, publicFile(t, "unknown-logical-type"))), "column with unknown type:binary",
		"known string 3")

	// Each column stands there twice, once plain and once split into streams.
	twice := must(open(t, publicFile(t, "byte_stream_split_extended.gzip")).Read(0, 1))[0]
	for pair := range slices.Chunk(twice.Columns(), 2) {
		if pair[0].Len() != 200 || !array.Equal(pair[0], pair[1]) {
			t.Errorf("the %s columns differ", pair[0].DataType())
		}
	}
}

func TestLZ4RawIsRead(t *testing.T) {
	s := must(Open(publicFile(t, "lz4_raw_compressed"), Options{Columns: []string{"c0", "v11"}}))
	got := strings.ReplaceAll(show(t, s), "\n", " ")
	if got != "c0:int64|v11:float64 1593604800|42 1593604800|7.7 1593604801|42.125 1593604801|7.7" {
		t.Error(got)
	}
}
