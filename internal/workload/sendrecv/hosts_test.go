package sendrecv

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/harness"
)

func request(change func(*Spec)) []byte {
	s := Spec{Pattern: Stream, Sizes: []int64{8}, Buffers: 1, Memory: Host, Timed: harness.StopRule{Iterations: 1}}
	change(&s)
	encoded, _ := json.Marshal(s)
	return encoded
}

func TestServerHoldsItsClientToLimits(t *testing.T) {
	for want, change := range map[string]func(*Spec){
		"--n-bytes times":   func(s *Spec) { s.Sizes, s.Buffers = []int64{1 << 62}, 4 },
		"at most 1.00 TiB":  func(s *Spec) { s.Sizes = []int64{-1} },
		"1025 sizes":        func(s *Spec) { s.Sizes = make([]int64, MaxSizes+1) },
		"longer than":       func(s *Spec) { s.Sizes = make([]int64, maxRequestBytes) },
		"--n-buffers must":  func(s *Spec) { s.Buffers = 0 },
		"--max-outstanding": func(s *Spec) { s.Window, s.Buffers = MaxBuffers, 2 },
		"--n-iter":          func(s *Spec) { s.Timed.Iterations = MaxSamples + 1 },
		"--n-warmup-iter":   func(s *Spec) { s.Warmup.Iterations = MaxSamples + 1 },
		"not for a server":  func(s *Spec) { s.Pattern = Matrix },
	} {
		if _, err := admit(request(change), Spec{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestServerKeepsWhatConcernsItsOwnHost(t *testing.T) {
	own := Spec{Settings: harness.Settings{Transport: "auto", MaximumPool: 1 << 20}, Sides: [2]Side{Server: {GPU: "3"}}}
	s := must(admit(request(func(s *Spec) {
		s.Settings = harness.Settings{Transport: "ucx", Profile: "theirs", InitialPool: 1 << 40}
		s.Settings.UCX.NetDevices, s.Settings.UCX.ActiveMessages = "theirs", true
		s.Sides[Server] = Side{GPU: "1", CPUs: []int{5}}
	}), own))(t)
	want := harness.Settings{Transport: "ucx", MaximumPool: 1 << 20}
	want.UCX.ActiveMessages = true
	if s.Settings != want || !reflect.DeepEqual(s.Sides[Server], Side{GPU: "3", CPUs: []int{5}}) {
		t.Errorf("the server would run with %+v on %+v", s.Settings, s.Sides[Server])
	}
}

func FuzzClientRequest(f *testing.F) {
	f.Add(request(func(*Spec) {}))
	f.Add(request(func(s *Spec) { s.Sizes, s.Window = []int64{MaxBytes, 0}, MaxBuffers }))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		s, err := admit(encoded, Spec{})
		if err != nil {
			return
		}
		for _, size := range s.Sizes {
			buffers := s.window(size) * s.Buffers
			if buffers < 1 || buffers > MaxBuffers || s.need(size, Server, 2)/2/buffers < size || s.Settings.Profile != "" {
				t.Fatalf("admitted %+v", s)
			}
		}
	})
}
