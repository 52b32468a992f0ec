package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// asEngine, as the first argument, makes this binary an engine that needs no Python. It does an
// inner join of generated tables with integer keys. Its options say what it does wrong:
// fault=NAME, in step=STEP the nth=N time, and it lists its processes in the folder pids=DIR.
const asEngine = "fake-engine"

type fakeRequest struct {
	Do, Path, Type string
	Left, Right    []string
	Options        map[string]string
}

type fakeEngine struct {
	options map[string]string
	tables  [2][][2]int64
	result  [][3]int64
	asked   map[string]int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// hog is the memory that a child of the engine holds for a moment.
const hog = 300 << 20

func runFakeEngine(role []string) {
	switch {
	case slices.Contains(role, "daemon"):
		time.Sleep(10 * time.Minute)
	case slices.Contains(role, "hog"):
		must(syscall.Mmap(-1, 0, hog, syscall.PROT_READ|syscall.PROT_WRITE,
			syscall.MAP_PRIVATE|syscall.MAP_ANONYMOUS|syscall.MAP_POPULATE))
		time.Sleep(500 * time.Millisecond)
		return
	}
	e := &fakeEngine{asked: map[string]int{}}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var r fakeRequest
		must(0, json.Unmarshal(input.Bytes(), &r))
		reply := map[string]any{"done": r.Do, "unknown": true}
		switch r.Do {
		case "start":
			e.start(r.Options)
			reply["protocol"], reply["name"] = 1, "fake"
			reply["versions"] = map[string]string{"fake": "1.2", "go": "not ours"}
			reply["settings"] = map[string]any{"threads": 1, "on": r.Type + os.Getenv("CUDA_VISIBLE_DEVICES")}
		case "load":
			e.tables = [2][][2]int64{readPairs(r.Left), readPairs(r.Right)}
		case "join":
			began := time.Now()
			e.join()
			reply["ns"] = time.Since(began)
		}
		fault := e.fault(r.Do)
		if r.Do == "write" && fault != "no-file" {
			e.write(r.Path, fault)
		}
		misbehave(fault, reply)
		fmt.Printf("%s\n", must(json.Marshal(reply)))
	}
	misbehave(e.fault("end"), nil)
}

// start leaves a daemon behind, in a session of its own and with the engine's pipes open.
func (e *fakeEngine) start(options map[string]string) {
	e.options = options
	if folder := options["pids"]; folder != "" {
		daemon := exec.Command(os.Args[0], asEngine, "daemon")
		daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setsid: true}
		must(0, daemon.Start())
		for _, pid := range []int{daemon.Process.Pid, os.Getpid()} {
			must(0, os.WriteFile(filepath.Join(folder, strconv.Itoa(pid)), nil, 0o600))
		}
	}
	for i := range 100 {
		fmt.Fprintln(os.Stderr, "chatter", i)
	}
	fmt.Fprintln(os.Stderr, "last words \x1b[31m")
}

func (e *fakeEngine) fault(step string) string {
	e.asked[step]++
	if nth, _ := strconv.Atoi(e.options["nth"]); e.options["step"] != step || e.asked[step] != max(nth, 1) {
		return ""
	}
	return e.options["fault"]
}

func misbehave(fault string, reply map[string]any) {
	switch fault {
	case "crash":
		os.Exit(7)
	case "quit":
		os.Exit(0)
	case "killed":
		must(0, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	case "hang":
		time.Sleep(10 * time.Minute)
	case "rubbish":
		fmt.Println("progress: 50%")
	case "flood":
		for {
			fmt.Print(strings.Repeat("x", 1<<16))
		}
	case "twice":
		fmt.Printf("%s\n", must(json.Marshal(reply)))
	case "newer":
		reply["protocol"] = 2
	case "impostor":
		reply["name"] = "native"
	case "refuse":
		reply["refuse"] = "it has no\nsuch join"
	case "hog":
		must(0, exec.Command(os.Args[0], asEngine, "hog").Run())
	}
}

func readPairs(paths []string) (rows [][2]int64) {
	for _, path := range paths {
		file := must(ipc.NewFileReader(must(os.Open(path))))
		for i := range file.NumRecords() {
			record := must(file.Record(i))
			for row, key := range record.Column(0).(*array.Int64).Int64Values() {
				rows = append(rows, [2]int64{key, record.Column(1).(*array.Int64).Value(row)})
			}
		}
	}
	return rows
}

func (e *fakeEngine) join() {
	byKey := map[int64][]int64{}
	for _, row := range e.tables[0] {
		byKey[row[0]] = append(byKey[row[0]], row[1])
	}
	e.result = nil
	for _, row := range e.tables[1] {
		for _, payload := range byKey[row[0]] {
			e.result = append(e.result, [3]int64{row[1], row[0], payload})
		}
	}
}

// write gives the columns in another order than ours, and the key in another type.
func (e *fakeEngine) write(path, fault string) {
	number := arrow.PrimitiveTypes
	fields := []arrow.Field{
		{Name: "right_1", Type: number.Int64}, {Name: "key_0", Type: number.Uint32}, {Name: "left_1", Type: number.Int64},
	}
	rows := e.result
	switch fault {
	case "drop-row":
		rows = rows[1:]
	case "repeat-row":
		rows[0] = rows[1]
	case "swap-values":
		rows[0][2], rows[1][2] = rows[1][2], rows[0][2]
	case "swap-columns":
		fields[0].Name, fields[2].Name = fields[2].Name, fields[0].Name
	case "drop-column":
		fields = fields[:2]
	case "extra-column":
		fields = append(fields, arrow.Field{Name: "index", Type: number.Int64})
	case "fractions":
		fields[2].Type = number.Float64
	case "durations":
		fields[2].Type = arrow.FixedWidthTypes.Duration_ns
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, row := range rows {
		for c, column := range builder.Fields() {
			switch value := row[c%len(row)]; column := column.(type) {
			case *array.Int64Builder:
				column.Append(value)
			case *array.Uint32Builder:
				column.Append(uint32(value))
			case *array.Float64Builder:
				column.Append(float64(value) + 0.5)
			case *array.DurationBuilder:
				column.Append(arrow.Duration(value))
			}
		}
	}
	file := must(os.Create(path))
	stream := ipc.NewWriter(file, ipc.WithSchema(builder.Schema()))
	must(0, stream.Write(builder.NewRecord()))
	must(0, stream.Close())
	if fault == "cut-file" {
		must(0, file.Truncate(must(file.Stat()).Size()/2))
	}
	must(0, file.Close())
}
