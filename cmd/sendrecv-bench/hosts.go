package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// serverPatience is how long a server waits for its client unless --timeout is
// given: somebody has to log in to the other host first.
const serverPatience = time.Hour

// pair returns where the server and the client meet.
func (o *options) pair() (launch.Pair, error) {
	p := launch.Pair{
		Address: o.cluster.ServerAddress, Port: o.port, Timeout: o.Timeout, Stderr: o.stderr,
		Settings: map[string]string{"program": name, "version": harness.ThisBuild().String()},
	}
	if !o.Changed("timeout") {
		p.Patience = serverPatience
	}
	if host, text, err := net.SplitHostPort(p.Address); err == nil {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || o.Changed("port") && int(port) != o.port {
			return p, exit.Errorf(exit.BadInput,
				"--server-address %q: give one port, from 1 to 65535, either here or in --port", p.Address)
		}
		p.Address, p.Port = host, int(port)
	}
	return p, nil
}

// serve is --server-only.
func (o *options) serve(ctx context.Context) error {
	p, err := o.pair()
	if err != nil {
		return err
	}
	o.NoEffect("the client chooses the workload and the transport",
		"pattern", "n-bytes", "n-buffers", "n-iter", "n-warmup-iter",
		"delay-progress", "max-outstanding", "object-type", "reuse-alloc", "rmm-managed-memory", "backend", "transport",
		"client-dev", "client-cpu-affinity")
	o.NoEffect("the client reports the results", "json", "trace", "markdown", "verbose")
	return launch.Serve(ctx, p, func(g *group.Group) error {
		spec, err := sendrecv.Serve(g, o.spec)
		if err == nil {
			fmt.Fprintf(o.stderr, "%s: served %s to %s, which has the results\n",
				name, spec.Pattern, g.Member(sendrecv.Client).Host)
		}
		return err
	})
}

// connect is --client-only.
func (o *options) connect(ctx context.Context) error {
	p, err := o.pair()
	if err != nil {
		return err
	}
	if p.Port == 0 {
		return exit.Errorf(exit.BadInput, "--client-only needs --port, the one that the server printed")
	}
	p.Address = cmp.Or(p.Address, "localhost")
	if err := o.spec.Validate(2); err != nil {
		return err
	}
	if _, err := o.spec.FindGPU(sendrecv.Client); err != nil {
		return err
	}
	collector, err := o.NewCollector()
	if err != nil {
		return err
	}
	p.Stderr = collector.Console
	runs, err := collector.Close(launch.Connect(ctx, p, func(g *group.Group) error {
		return sendrecv.Call(g, o.spec, func(message []byte) error {
			collector.Receive(sendrecv.Client, message)
			return nil
		})
	}))
	if err != nil {
		return err
	}
	return o.Publish(runs)
}
