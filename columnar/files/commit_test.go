package files

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/tablefiles"
)

// changesTo returns, in order, the names that come to or go from a folder during
// work, and "" for when the folder itself moves.
func changesTo(dir string, work func()) (names []string) {
	watcher := must(unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC))
	defer unix.Close(watcher)
	must(unix.InotifyAddWatch(watcher, dir, unix.IN_MOVE|unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE_SELF))
	work()
	events := make([]byte, 1<<16)
	for events = events[:must(unix.Read(watcher, events))]; len(events) > 0; {
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
		name := strings.TrimRight(string(events[unix.SizeofInotifyEvent:end]), "\x00")
		if !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
		events = events[end:]
	}
	return names
}

// A kill at any moment leaves what the changes up to then made.
func TestNoPartOfAnEarlierResultGoesBeforeTheWholeFolderHas(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "result")
	must(0, stage(dir, "[1]", "[2]", "[3]").Commit(3))
	put(t, dir, ".notes", "keep")
	must(0, os.Chmod(dir, 0o750))
	must(0, os.Symlink("result", parent+"/link"))

	out := stage(parent+"/link", "[4]", "[5]")
	if changes := changesTo(dir, func() { must(0, out.Commit(2)) }); changes[0] != "" {
		t.Errorf("the folder changed in place: %q", changes)
	}
	shows(t, open(t, parent+"/link"), "k:int64", "4", "5")
	if snapshot(dir)[".notes"] != "keep" || must(os.Stat(dir)).Mode().Perm() != 0o750 ||
		len(must(os.ReadDir(parent))) != 2 {
		t.Errorf("hidden files or permissions were lost, or something was left: %v", must(os.ReadDir(parent)))
	}
}

func TestAFolderThatCannotBeSwappedChangesBehindAMarker(t *testing.T) {
	for _, why := range []string{"a hidden folder", "the working directory"} {
		dir := t.TempDir()
		must(0, stage(dir, "[1]", "[2]", "[3]").Commit(3))
		if why == "a hidden folder" {
			put(t, dir, ".git/config", "keep")
		} else {
			t.Chdir(dir)
		}
		before, out := must(os.Stat(dir)), stage(dir, "[4]", "[5]")
		changes := changesTo(dir, func() { must(0, out.Commit(2)) })
		if changes[0] != tablefiles.Unfinished || changes[len(changes)-1] != tablefiles.Unfinished ||
			!os.SameFile(before, must(os.Stat(dir))) {
			t.Errorf("%s: the changes were %q", why, changes)
		}
		shows(t, open(t, dir), "k:int64", "4", "5")
	}
}

func TestTheNextRunFinishesWhatWasKilledBehindTheMarker(t *testing.T) {
	dir := t.TempDir()
	must(0, stage(dir, "[1]", "[2]", "[3]").Commit(3))
	killed := stage(dir, "[4]", "[5]")
	put(t, dir, tablefiles.Unfinished, "2")
	must(0, os.Rename(stagedPath(dir, 0), filepath.Join(dir, partName(0))))
	killed.lock.Close()
	refused(t, readAll(dir), "killed", "--output")
	refused(t, readAll(dir+"/part-*.parquet"), "killed")

	must(CreateOutput(dir)).Discard()
	shows(t, open(t, dir), "k:int64", "4", "5")
}

func TestWhatParquetCannotStoreIsRefusedBeforeTheRun(t *testing.T) {
	for cause, r := range map[string]arrow.Record{
		"a time of day":       record("d", arrow.FixedWidthTypes.Date64, "[86400001]"),
		"9223372036854775807": record("d", &arrow.TimestampType{Unit: arrow.Second}, "[9223372036854775807]"),
		"cannot store":        record("d", &arrow.Decimal128Type{Precision: 5, Scale: -2}, "[null]"),
	} {
		dir := t.TempDir()
		_, err := CreateOutput(dir+"/out", open(t, put(t, dir, "t.arrow", arrowOf(true, r))))
		if refused(t, err, "t.arrow", cause, "--columns"); exists(dir + "/out") {
			t.Error("the folder was made")
		}
	}
}
