package launch

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// A process started over ssh is tethered to its driver by standard input. The
// first line there holds its environment, with the job's secret, which would
// show in ps as part of a command. The end of the input tells it to stop,
// because sshd signals nobody when a connection without a terminal ends.
const (
	tetherVariable = "SHUFFLEBENCH_TETHER"

	// addressMark begins the line on which a tethered server tells the
	// driver where it listens.
	addressMark = "shufflebench-server-address "

	maxTetherLine = 1 << 20
)

var tethered bool

func takeTether() {
	if os.Getenv(tetherVariable) == "" {
		return
	}
	os.Unsetenv(tetherVariable)
	var environment map[string]string
	line, _ := bufio.NewReader(io.LimitReader(os.Stdin, maxTetherLine)).ReadBytes('\n')
	if json.Unmarshal(line, &environment) != nil {
		notice(os.Stderr, "the job's settings did not arrive on standard input; check that no login script reads it")
		os.Exit(exit.RunFailed)
	}
	for name, value := range environment {
		os.Setenv(name, value)
	}
	tethered = true
	// When the connection breaks, a last message must not cut the teardown short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}()
}

// tellDriver reports whether there was a driver to tell.
func tellDriver(addresses []string) bool {
	if tethered {
		fmt.Fprintln(os.Stderr, addressMark+strings.Join(addresses, ","))
	}
	return tethered
}

// forwarded begin the names of the variables that remote processes inherit.
var forwarded = []string{"UCX_", "NCCL_", "SHUFFLEBENCH_", "LD_LIBRARY_PATH"}

// tetherLine returns the first line of a remote process's input.
func tetherLine(secret string) []byte {
	environment := map[string]string{}
	for _, entry := range os.Environ() {
		for _, prefix := range forwarded {
			if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, prefix) {
				environment[name] = value
			}
		}
	}
	environment[SecretVariable] = secret
	line, _ := json.Marshal(environment) // plain data always encodes
	return append(line, '\n')
}
