package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/harness"
)

// terminal returns both ends of a new pseudo-terminal.
func terminal(t *testing.T) (screen, program *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pseudo-terminals:", err)
	}
	t.Cleanup(func() { screen.Close() })
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return screen, program
}

func TestProgressShowsOnlyOnATerminalAndGivesWayToText(t *testing.T) {
	t.Setenv("TERM", "xterm")
	use := func(stderr io.Writer) {
		c := NewConsole(stderr)
		c.Show(harness.Progress{Step: "read"})
		c.Show(harness.Progress{Step: "merge", Done: 3, Total: 10})
		fmt.Fprint(c, "a notice")
		c.Clear()
	}
	var log strings.Builder
	if use(&log); log.String() != "a notice" {
		t.Errorf("a log got %q", &log)
	}

	screen, program := terminal(t)
	use(program)
	program.Close()
	shown, _ := io.ReadAll(screen) // It ends with EIO, since the other end is closed.
	if text := string(shown); !strings.Contains(text, "read ...") || !strings.Contains(text, "(3/10)") || !strings.HasSuffix(text, "\r\x1b[Ka notice") {
		t.Errorf("a terminal got %q", text)
	}
}
