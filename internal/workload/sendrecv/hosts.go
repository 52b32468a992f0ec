package sendrecv

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// maxRequestBytes bounds the spec that a client sends.
const maxRequestBytes = 64 << 10

// Call runs s as the Client of a pair that was started by hand. It sends s to
// the server first, so the two cannot disagree.
func Call(g *group.Group, s Spec, send func(message []byte) error) error {
	request := s
	request.Settings.Profile = "" // a path on this host
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if _, err := g.AllGather(encoded); err != nil {
		return err
	}
	return (&worker{group: g, spec: s, speaker: Client, send: send}).run()
}

// Serve runs the Server for a Call, and returns what it ran. Of own, the
// server's command line, only what concerns the server's host counts.
func Serve(g *group.Group, own Spec) (Spec, error) {
	all, err := g.AllGather(nil)
	if err != nil {
		return Spec{}, err
	}
	s, err := admit(all[Client], own)
	if err != nil {
		return Spec{}, exit.Errorf(exit.BadInput, "the server refuses the client's request: %w", err)
	}
	return s, (&worker{group: g, spec: s, speaker: Client}).run()
}

// admit returns the spec that a server runs for a client's request.
func admit(request []byte, own Spec) (s Spec, err error) {
	if len(request) > maxRequestBytes {
		return s, fmt.Errorf("it is longer than %d bytes", maxRequestBytes)
	}
	if err := json.Unmarshal(request, &s); err != nil {
		return s, err
	}
	if !s.ForPair() {
		return s, fmt.Errorf("the pattern %s is not for a server and a client", s.Pattern)
	}
	side := &s.Sides[Server]
	side.GPU = cmp.Or(own.Sides[Server].GPU, side.GPU)
	if cpus := own.Sides[Server].CPUs; len(cpus) > 0 {
		side.CPUs = cpus
	}
	// Files, network devices and the pool's sizes are not the client's to name.
	asked := s.Settings
	s.Settings = own.Settings
	s.Settings.Transport, s.Settings.NoPool, s.Settings.Trace = asked.Transport, asked.NoPool, asked.Trace
	s.Settings.UCX, s.Settings.UCX.NetDevices = asked.UCX, own.Settings.UCX.NetDevices
	return s, s.Validate(2)
}
