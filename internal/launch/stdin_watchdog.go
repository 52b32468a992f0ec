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

// A process started over ssh watches its standard input, which its launcher holds
// open. The first line there holds its environment, with the job's secret, which
// would show in ps as part of a command. The end of the input tells it to stop,
// because sshd signals nobody when a connection without a terminal ends.
const (
	watchdogVariable = "SHUFFLEBENCH_TETHER"

	// addressMark begins the line on which a server started over ssh tells
	// its launcher where it listens.
	addressMark = "shufflebench-server-address "

	maxEnvironmentLine = 1 << 20
)

var startedOverSSH bool

// watchStdin reads the environment and starts the watchdog, if this process was
// started over ssh.
func watchStdin() {
	if os.Getenv(watchdogVariable) == "" {
		return
	}
	os.Unsetenv(watchdogVariable)
	var environment map[string]string
	line, _ := bufio.NewReader(io.LimitReader(os.Stdin, maxEnvironmentLine)).ReadBytes('\n')
	if json.Unmarshal(line, &environment) != nil {
		notice(os.Stderr, "the job's settings did not arrive on standard input; check that no login script reads it")
		os.Exit(exit.RunFailed)
	}
	for name, value := range environment {
		os.Setenv(name, value)
	}
	startedOverSSH = true
	// When the connection breaks, a last message must not cut the teardown short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}()
}

// tellSSHLauncher gives it the coordinator's addresses, and reports whether there was one to tell.
func tellSSHLauncher(addresses []string) bool {
	if startedOverSSH {
		fmt.Fprintln(os.Stderr, addressMark+strings.Join(addresses, ","))
	}
	return startedOverSSH
}

// forwarded begin the names of the variables that remote processes inherit.
var forwarded = []string{"UCX_", "NCCL_", "SHUFFLEBENCH_", "LD_LIBRARY_PATH"}

// environmentLine returns the first line of a remote process's input.
func environmentLine(secret string) []byte {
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
