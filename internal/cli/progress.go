package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/harness"
)

// Console is standard error with a progress line at its foot. The line shows
// only on a terminal, and gives way to whatever is written.
type Console struct {
	mu       sync.Mutex
	w        io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	step     harness.Progress
}

// NewConsole returns a Console that writes to stderr.
func NewConsole(stderr io.Writer) *Console {
	file, ok := stderr.(*os.File)
	return &Console{w: stderr, terminal: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Show draws the progress line.
func (c *Console) Show(p harness.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.terminal {
		return
	}
	if p.Step != c.step.Step || p.Total != c.step.Total {
		c.clear()
	}
	c.step = p
	if p.Total == 0 {
		fmt.Fprint(c.w, "\r"+p.Step+" ...")
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions64(p.Total,
			progressbar.OptionSetWriter(c.w),
			progressbar.OptionSetDescription(p.Step),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetRenderBlankState(true))
	}
	_ = c.bar.Set64(p.Done) // It fails only when the terminal does.
}

// Write clears the progress line and writes p, with control characters escaped.
func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clear()
	return escape.Writer{To: c.w}.Write(p)
}

// Clear takes the progress line away.
func (c *Console) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clear()
}

func (c *Console) clear() {
	if c.step.Step != "" {
		fmt.Fprint(c.w, "\r\x1b[K")
	}
	c.bar, c.step = nil, harness.Progress{}
}
