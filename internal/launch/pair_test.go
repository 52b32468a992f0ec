package launch

import (
	"bytes"
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

func newPair(t *testing.T, stderr *bytes.Buffer) Pair {
	free := listenSilently(t)
	free.Close()
	return Pair{Address: loopback, Port: free.Addr().(*net.TCPAddr).Port, Stderr: stderr, Settings: map[string]string{"version": "v1"}}
}

func TestTheServerOfAPairCanRefuseTheClientsParameters(t *testing.T) {
	t.Setenv(SecretVariable, "")
	for parameters, status := range map[string]int{"8 B": exit.Done, "8 TiB": exit.BadInput} {
		var stderr bytes.Buffer
		p, served := newPair(t, &stderr), make(chan error)
		go func() {
			served <- Serve(t.Context(), p, func(g *group.Group) error {
				parts, err := g.AllGather(nil)
				if err == nil && string(parts[1]) != "8 B" {
					return exit.Errorf(exit.BadInput, "%s is too much", parts[1])
				}
				if err == nil {
					_, err = g.Barrier()
				}
				return err
			})
		}()
		ask := func(g *group.Group) error {
			_, err := g.AllGather([]byte(parameters))
			if err == nil {
				_, err = g.Barrier()
			}
			return err
		}
		older := p
		older.Settings = map[string]string{"version": "v0"}
		outcome{err: Connect(t.Context(), older, ask)}.want(t, exit.BadInput, "version")
		outcome{err: Connect(t.Context(), p, ask)}.want(t, status)
		outcome{err: <-served}.want(t, status)
		if !strings.Contains(stderr.String(), "this job is open") {
			t.Errorf("the server said %q", stderr.String())
		}
	}
}

func TestHalfAPairDoesNotWaitForEver(t *testing.T) {
	t.Parallel()
	p := newPair(t, new(bytes.Buffer))
	p.Timeout = time.Second
	outcome{err: Connect(t.Context(), p, nil)}.want(t, exit.RunFailed, "found no coordinator within 1s", "refused")
	outcome{err: Serve(t.Context(), p, nil)}.want(t, exit.RunFailed, "rank 1 never joined")
	ctx, cancel := context.WithTimeout(t.Context(), 2*p.Timeout)
	defer cancel()
	p.Patience = time.Hour
	outcome{err: Serve(ctx, p, nil)}.want(t, exit.Interrupted)
}
