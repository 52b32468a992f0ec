// Package steering knows which environment variables change what a benchmark
// measures, and which must never be stored or shown.
package steering

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	steers = regexp.MustCompile(`^(UCX_|NCCL_|CUDA_(VISIBLE_DEVICES|DEVICE_|LAUNCH_BLOCKING|MODULE_LOADING|MPS_)|` +
		`(GO(MAXPROCS|GC|MEMLIMIT|DEBUG)|LD_LIBRARY_PATH|LD_PRELOAD|SHUFFLEBENCH_(NCCL_SHARE_GPU|NO_CUDA_IPC))$)`)

	steersEngines = regexp.MustCompile(`^((POLARS|DUCKDB|ARROW|DASK|CUDF|RMM|PYTORCH|OMP|MKL|MALLOC|MIMALLOC|_RJEM)_|` +
		`(GLIBC_TUNABLES|PYTHONPATH)$)`)

	// UCX and NCCL have settings with PKEY, RKEY, BYPASS and PAT in their names.
	secretName = regexp.MustCompile(`(?i)SECRET|TOKEN|(^|[^Y])PASS|CREDENTIAL|COOKIE|APIKEY|` +
		`(^|_)(KEYS?|AUTH|PWD)(_|$)|_PAT$`)
	loginInURL = regexp.MustCompile(`://[^/\s]*@`)

	assignment   = regexp.MustCompile(`\w+=`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// IsName reports whether text can be the name of a variable.
func IsName(text string) bool { return variableName.MatchString(text) }

// IsSecret reports whether a variable looks like one: by its name, or because it
// holds a URL with a login.
func IsSecret(name, value string) bool {
	return secretName.MatchString(name) || loginInURL.MatchString(value)
}

// Current returns this process's variables that steer devices, transports and
// the choice of libraries.
func Current() map[string]string { return current(steers) }

// OfEngines returns those that steer only other engines than ours.
func OfEngines() map[string]string { return current(steersEngines) }

func current(names *regexp.Regexp) map[string]string {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); names.MatchString(name) {
			variables[name] = value
		}
	}
	return Public(variables)
}

// Public returns the variables that are not secrets.
func Public(variables map[string]string) map[string]string {
	public := maps.Clone(variables)
	maps.DeleteFunc(public, IsSecret)
	return public
}

// Settings returns the public variables that are a user's choice. CUDA's container
// images set NCCL_VERSION, which steers nothing, and NCCL_HOSTID is made up afresh for
// each launch that shares a GPU.
func Settings(variables map[string]string) map[string]string {
	settings := Public(variables)
	delete(settings, "NCCL_VERSION")
	delete(settings, "NCCL_HOSTID")
	return settings
}

// PublicWords returns a command with the values of its secrets hidden, as in the
// launchers "env TOKEN=hidden mpirun" and "srun --export=ALL,TOKEN=hidden".
func PublicWords(command []string) (words []string) {
	for _, word := range command {
		for _, at := range assignment.FindAllStringIndex(word, -1) {
			if secretName.MatchString(word[at[0] : at[1]-1]) {
				word = word[:at[1]] + "hidden"
				break
			}
		}
		words = append(words, loginInURL.ReplaceAllString(word, "://hidden@"))
	}
	return words
}

// PublicArguments returns a benchmark's arguments with the secrets of --engine-command hidden.
// No other flag holds a command, and a path such as key=1/ must stay as it is.
func PublicArguments(args []string) []string {
	const flag = "--engine-command"
	public := slices.Clone(args)
	for i, arg := range args {
		if strings.HasPrefix(arg, flag+"=") || i > 0 && args[i-1] == flag {
			public[i] = strings.Join(PublicWords(strings.Split(arg, " ")), " ")
		}
	}
	return public
}

// Prefix returns the words that set the variables for the program that follows them.
func Prefix(variables map[string]string) []string {
	if len(variables) == 0 {
		return nil
	}
	return append([]string{"env"}, Assignments(variables)...)
}

// Assignments returns NAME=value for each variable, sorted.
func Assignments(variables map[string]string) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		words = append(words, name+"="+variables[name])
	}
	return words
}
