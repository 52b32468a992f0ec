package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/shufflebench/shufflebench/internal/exit"
)

const (
	maxServerFile = 64 << 10 // bytes
	maxAddresses  = 32

	// livenessLimit is how long the coordinator that an old server file
	// names has to answer before the file counts as stale.
	livenessLimit = 500 * time.Millisecond
)

// An announcement is the content of a server file.
type announcement struct {
	Address string   `json:"address"`
	Port    int      `json:"port"`
	Others  []string `json:"other_addresses,omitempty"` // for hosts that cannot reach Address
	Secret  string   `json:"secret,omitempty"`          // absent if it is in the environment
	Job     string   `json:"job,omitempty"`             // the launcher's name for the job
}

// locate fills in where a listener can be reached.
func (a *announcement) locate(listener string) {
	bound := netip.MustParseAddrPort(listener)
	addresses := []string{bound.Addr().String()}
	if bound.Addr().IsUnspecified() {
		addresses = candidates(Interfaces())
	}
	a.Address, a.Others, a.Port = addresses[0], addresses[1:min(len(addresses), maxAddresses)], int(bound.Port())
}

// targets returns every host:port to try, best first.
func (a announcement) targets() []string {
	targets := slices.Concat([]string{a.Address}, a.Others)
	for i, host := range targets {
		targets[i] = net.JoinHostPort(host, strconv.Itoa(a.Port))
	}
	return targets
}

func parseAnnouncement(content []byte) (a announcement, err error) {
	if len(content) > maxServerFile || json.Unmarshal(content, &a) != nil ||
		a.Address == "" || a.Port < 1 || a.Port > 65535 || len(a.Others) >= maxAddresses {
		return a, errors.New("not a server file: JSON with an address and a port")
	}
	return a, nil
}

// A serverFile is a path and what this job wrote or read there.
type serverFile struct {
	Path    string
	Content []byte
}

func readServerFile(path string) (serverFile, announcement, error) {
	file := serverFile{Path: path}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not block
	if err != nil {
		return file, announcement{}, err
	}
	defer f.Close()
	_ = f.SetReadDeadline(time.Now())
	if file.Content, err = io.ReadAll(io.LimitReader(f, maxServerFile+1)); err != nil {
		return file, announcement{}, err
	}
	a, err := parseAnnouncement(file.Content)
	if err != nil {
		err = fmt.Errorf("%s is %w", path, err)
	}
	return file, a, err
}

// remove deletes the file, unless another job has replaced it.
func (f serverFile) remove() {
	if now, _, err := readServerFile(f.Path); err == nil && bytes.Equal(now.Content, f.Content) {
		os.Remove(f.Path)
	}
}

// publish writes a server file that only its owner can read, in one step.
func publish(ctx context.Context, path string, a announcement) (serverFile, error) {
	content, _ := json.Marshal(a) // plain data always encodes
	file := serverFile{Path: path, Content: append(content, '\n')}
	err := checkReplaceable(ctx, path, a.Port)
	if err == nil {
		err = file.write()
	}
	if err != nil {
		return file, exit.Errorf(exit.BadInput, "--server-file: %w", err)
	}
	return file, nil
}

func (f serverFile) write() error {
	folder := filepath.Dir(f.Path)
	// Mode 0600, whatever the permissions of a file that it replaces.
	pending, err := renameio.TempFile(folder, f.Path)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", folder, errors.Unwrap(err))
	}
	defer pending.Cleanup() //nolint:errcheck // The error that matters has been returned.
	if _, err := pending.Write(f.Content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// checkReplaceable lets a new server file replace only an empty or a stale one.
func checkReplaceable(ctx context.Context, path string, ownPort int) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file; choose another path", path)
	}
	old, a, err := readServerFile(path)
	if err != nil {
		text := bytes.TrimSpace(old.Content)
		if info.Size() == 0 ||
			bytes.HasPrefix(text, []byte(`{"address"`)) && !json.Valid(text) && len(text) < maxServerFile {
			return nil // from mktemp, or cut short
		}
		return fmt.Errorf("%w; it is left as it is, so remove it or choose another path", err)
	}
	secret := a.Secret
	if secret == "" {
		if a.Port == ownPort {
			return nil // this process would be the one to answer
		}
		secret = os.Getenv(SecretVariable)
	}
	ctx, cancel := context.WithTimeout(ctx, livenessLimit)
	defer cancel()
	if address, err := firstToAnswer(ctx, a.targets(), []byte(secret)); err == nil {
		return fmt.Errorf("%s is in use by a job that is running at %s; give each job a file of its own", path, address)
	}
	return nil
}
